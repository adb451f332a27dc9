package readiness

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// PodsOf returns a workload's pods that are not ending, or the object itself if it is a pod.
func (s Seen) PodsOf(workload *kube.Object) (pods []*corev1.Pod) {
	selector := labels.Nothing()
	var written metav1.LabelSelector
	// A Service has a selector of another shape, which is empty here.
	if raw, _, _ := unstructured.NestedMap(workload.Object, "spec", "selector"); runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &written) == nil {
		if parsed, err := metav1.LabelSelectorAsSelector(&written); err == nil && !parsed.Empty() {
			selector = parsed
		}
	}
	for i := range s.Pods {
		pod := &s.Pods[i]
		if pod.DeletionTimestamp == nil && pod.Namespace == workload.GetNamespace() && (pod.UID == workload.GetUID() || (selector.Matches(labels.Set(pod.Labels)) && mayControl(workload, pod))) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// mayControl tells apart workloads whose selectors overlap. A Deployment's ReplicaSets are named after it.
func mayControl(workload *kube.Object, pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && (owner.UID == workload.GetUID() || owner.Name == workload.GetName()+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
}

func revisionOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Labels[appsv1.ControllerRevisionHashLabelKey])
}

// StuckPods are the failing pods of a StatefulSet's earlier revisions. It waits for them to be ready before
// it replaces them, so neither a corrected version nor a rollback would ever arrive.
func (s Seen) StuckPods() (stuck []*corev1.Pod) {
	for _, object := range s.Objects {
		var set appsv1.StatefulSet
		live := s.Live[object.Key]
		if !object.Is("statefulsets.apps") || !object.Owned || live == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &set) != nil {
			continue
		}
		strategy := set.Spec.UpdateStrategy
		byHand := strategy.Type == appsv1.OnDeleteStatefulSetStrategyType ||
			(strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil && *strategy.RollingUpdate.Partition > 0)
		if byHand || set.Status.ObservedGeneration != set.Generation {
			continue
		}
		for _, pod := range s.PodsOf(live) {
			if revisionOf(pod) != set.Status.UpdateRevision && s.faultOf(pod) != nil {
				stuck = append(stuck, pod)
			}
		}
	}
	return stuck
}
