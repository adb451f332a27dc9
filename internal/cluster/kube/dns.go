package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const dnsSelector = "k8s-app=kube-dns"

// DeleteDNS removes kubeadm's CoreDNS Deployment, if there is one.
func (a *API) DeleteDNS(ctx context.Context) error {
	err := a.core.RESTClient().Delete().AbsPath("/apis/apps/v1/namespaces/kube-system/deployments/coredns").Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the CoreDNS Deployment: %w", err)
	}
	return nil
}

// SpreadDNS deletes one CoreDNS pod if all are on one node other than newcomer. Its replacement
// prefers another node, so that losing the first does not take cluster DNS with it.
func (a *API) SpreadDNS(ctx context.Context, newcomer string) error {
	pods := a.core.Pods(metav1.NamespaceSystem)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: dnsSelector})
	if err != nil {
		return fmt.Errorf("list the CoreDNS pods: %w", err)
	}
	if len(list.Items) < 2 || slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool {
		node := pod.Spec.NodeName
		return pod.DeletionTimestamp != nil || node == "" || node == newcomer || node != list.Items[0].Spec.NodeName
	}) {
		return nil
	}
	if err := pods.Delete(ctx, list.Items[0].Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("move a CoreDNS pod: %w", err)
	}
	return nil
}
