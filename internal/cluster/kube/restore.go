package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ForgetReport keeps a Node, with its labels and pods, but as if its kubelet had never reported.
func (a *API) ForgetReport(ctx context.Context, name string) error {
	const patch = `{"status": {"conditions": null, "addresses": null, "nodeInfo": null, "images": null}}`
	if _, err := a.core.Nodes().Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"); err != nil {
		return fmt.Errorf("clear the status of Node %s: %w", name, err)
	}
	return nil
}

// DeleteMirrorPods removes the API's images of system static pods, which kubelet makes again for
// those that run. kubeadm looks for etcd where they say it is.
func (a *API) DeleteMirrorPods(ctx context.Context) error {
	pods := a.core.Pods(metav1.NamespaceSystem)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane"})
	if err != nil {
		return fmt.Errorf("list the control plane's pods: %w", err)
	}
	for _, pod := range list.Items {
		if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; !mirror {
			continue
		}
		if err := pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64)}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

// DeleteLease removes a Lease, if there is one.
func (a *API) DeleteLease(ctx context.Context, namespace, name string) error {
	if err := a.clientset.CoordinationV1().Leases(namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete Lease %s/%s: %w", namespace, name, err)
	}
	return nil
}

// ReplaceVolume makes a volume anew, since its node cannot be edited. Its claim stays, and is bound to it again.
func (a *API) ReplaceVolume(ctx context.Context, next *corev1.PersistentVolume) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// With Retain no provisioner touches the data. A controller may put a finalizer back until the deletion has begun.
	const release = `{"metadata": {"finalizers": null}, "spec": {"persistentVolumeReclaimPolicy": "Retain"}}`
	volumes := a.core.PersistentVolumes()
	err := untilGone(ctx, func() error {
		if _, err := volumes.Patch(ctx, next.Name, types.MergePatchType, []byte(release), metav1.PatchOptions{}); err != nil {
			return err
		}
		return volumes.Delete(ctx, next.Name, metav1.DeleteOptions{})
	})
	if err == nil {
		_, err = volumes.Create(ctx, next, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("move the volume %s: %w", next.Name, err)
	}
	return nil
}
