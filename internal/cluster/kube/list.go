package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ListWhole is ListLike with all of each object. A kind that the API lacks has none.
func (a *API) ListWhole(ctx context.Context, like Ref) (all []*Object, _ error) {
	list, err := optional(a.dynamic.Resource(like.resource()).Namespace(like.Namespace).List(ctx, metav1.ListOptions{}))
	if err != nil {
		return nil, fmt.Errorf("list the %s: %w", like.Resource, err)
	} else if list == nil {
		return nil, nil
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, nil
}

// PodsOnHostPort names the pods that hold a TCP port of their node. No socket shows that.
func (a *API) PodsOnHostPort(ctx context.Context, port uint16) (names []string, _ error) {
	pods, err := a.clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, fmt.Errorf("list the pods: %w", err)
	}
	holds := func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool {
			return p.HostPort == int32(port) && p.Protocol == corev1.ProtocolTCP
		})
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Spec.Containers, holds) {
			names = append(names, "the pod "+pod.Namespace+"/"+pod.Name)
		}
	}
	return names, nil
}
