package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Workloads is what explains why objects are not ready.
type Workloads struct {
	Pods    []corev1.Pod
	Claims  []corev1.PersistentVolumeClaim
	Classes []storagev1.StorageClass
	// Warnings are the events of that type.
	Warnings []corev1.Event
}

// Workloads lists those of some namespaces.
func (a *API) Workloads(ctx context.Context, namespaces []string) (all Workloads, _ error) {
	classes, err := a.clientset.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
	if err != nil {
		return all, fmt.Errorf("list the StorageClasses: %w", err)
	}
	all.Classes = classes.Items
	for _, namespace := range namespaces {
		pods, podsErr := a.core.Pods(namespace).List(ctx, metav1.ListOptions{})
		claims, claimsErr := a.core.PersistentVolumeClaims(namespace).List(ctx, metav1.ListOptions{})
		events, eventsErr := a.core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
		if err := cmp.Or(podsErr, claimsErr, eventsErr); err != nil {
			return all, fmt.Errorf("look into the namespace %s: %w", namespace, err)
		}
		all.Pods, all.Claims, all.Warnings = append(all.Pods, pods.Items...), append(all.Claims, claims.Items...), append(all.Warnings, events.Items...)
	}
	return all, nil
}

// ImagesInUse lists those of all pods that are not ending, as the pods name them.
func (a *API) ImagesInUse(ctx context.Context) (images []string, _ error) {
	pods, err := a.core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, fmt.Errorf("list the pods: %w", err)
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if pod.DeletionTimestamp == nil {
				images = append(images, container.Image)
			}
		}
	}
	slices.Sort(images)
	return slices.Compact(images), nil
}

// Log returns a container's last lines, or those of its run before.
func (a *API) Log(ctx context.Context, pod *corev1.Pod, container string, previous bool, lines int64) (string, error) {
	const most = 1 << 20
	options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: &lines, LimitBytes: new(int64(most))}
	text, err := a.core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	return string(text), err
}

// SecretValues returns all that a namespace's Secrets hold, so that it can be hidden. Helm's records of releases are left out.
func (a *API) SecretValues(ctx context.Context, namespace string) (values []string, _ error) {
	secrets, err := a.core.Secrets(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"})
	if err != nil {
		return nil, fmt.Errorf("list the Secrets of %s: %w", namespace, err)
	}
	for _, secret := range secrets.Items {
		for _, value := range secret.Data {
			values = append(values, string(value))
		}
	}
	return values, nil
}

// RetainClaims keeps a StatefulSet from taking its claims with it. Its controller then lets go of them.
func (a *API) RetainClaims(ctx context.Context, namespace, name string) error {
	patch := []byte(`{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain","whenScaled":"Retain"}}}`)
	_, err := a.clientset.AppsV1().StatefulSets(namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// SystemConfigMaps lists those of kube-system that have a label.
func (a *API) SystemConfigMaps(ctx context.Context, label string) ([]corev1.ConfigMap, error) {
	list, err := a.core.ConfigMaps(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: label})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
