package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PodReady reports whether the pod has the condition Ready.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// ReadyPods counts the pods that are ready, by the UID of their controller. With a node's name, it also returns the controllers that have a pod there.
func (a *API) ReadyPods(ctx context.Context, node string) (ready map[types.UID]int, there map[types.UID]string, _ error) {
	ready, there = map[types.UID]int{}, map[types.UID]string{}
	// The API server's cache answers this, however many pods there are.
	list, err := a.core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, nil, fmt.Errorf("list the pods: %w", err)
	}
	for _, pod := range list.Items {
		owner := metav1.GetControllerOf(&pod)
		if owner == nil || owner.Kind == "Job" || owner.Kind == "Node" || pod.DeletionTimestamp != nil || !PodReady(&pod) {
			continue
		}
		if ready[owner.UID]++; pod.Spec.NodeName == node {
			there[owner.UID] = owner.Kind + " " + pod.Namespace + "/" + owner.Name
		}
	}
	return ready, there, nil
}
