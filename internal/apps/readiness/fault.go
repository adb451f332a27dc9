package readiness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// Fault is a cause that time alone may not cure.
type Fault struct {
	Kind  FaultKind
	Cause string
	// Pod and Container are those whose log explains it, if any does.
	Pod       *corev1.Pod
	Container string
	Restarts  int32
}

// FaultKind says how soon a Fault counts as lasting.
type FaultKind int

// The values of FaultKind.
const (
	// Failed is Kubernetes' own last word.
	Failed FaultKind = iota
	MissingImage
	// Crashing and Blocked may be cured by another object's becoming ready.
	Crashing
	Blocked
	// Retried is known only from an event, which stays after the cure until Kubernetes tries again.
	Retried
)

// podFault looks at the pods of a workload's newest revision.
func (s Seen) podFault(workload *kube.Object) *Fault {
	pods := s.PodsOf(workload)
	if len(pods) == 0 {
		return s.refusedPods(workload)
	}
	newest := revisionOf(slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
	for _, pod := range pods {
		if fault := s.faultOf(pod); fault != nil && revisionOf(pod) == newest {
			return fault
		}
	}
	return nil
}

func (s Seen) faultOf(pod *corev1.Pod) *Fault {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waits := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{})
		switch ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); {
		case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, waits.Reason):
			return &Fault{Kind: MissingImage, Cause: fmt.Sprintf("pod %s cannot get the image %s: %s", pod.Name, container.Image, waits.Message)}
		case waits.Reason == "CreateContainerConfigError" || waits.Reason == "CreateContainerError":
			return &Fault{Kind: Blocked, Cause: fmt.Sprintf("pod %s cannot start: %s", pod.Name, waits.Message)}
		case ended != nil && !container.Ready && (ended.ExitCode != 0 || waits.Reason == "CrashLoopBackOff") && container.State.Running == nil:
			return &Fault{Kind: Crashing, Pod: pod, Container: container.Name, Restarts: container.RestartCount,
				Cause: fmt.Sprintf("container %s of pod %s keeps exiting (%s, exit code %d)", container.Name, pod.Name, ended.Reason, ended.ExitCode)}
		}
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	return s.pendingFault(pod)
}

func (s Seen) pendingFault(pod *corev1.Pod) *Fault {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := s.claim(pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if claim != nil && claim.Status.Phase != corev1.ClaimBound && !s.awaitsAPod(claim) {
			return s.claimFault(claim)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			cause, _, _ := strings.Cut(condition.Message, " preemption:")
			cause = strings.TrimSuffix(cause, " no new claims to deallocate,")
			return &Fault{Kind: Blocked, Cause: fmt.Sprintf("pod %s fits no node: %s", pod.Name, cause)}
		}
		if condition.Type == corev1.PodReadyToStartContainers && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	if message := s.warning(pod.UID, "FailedMount"); message != "" {
		return &Fault{Kind: Retried, Cause: fmt.Sprintf("pod %s cannot mount a volume: %s", pod.Name, message)}
	}
	return nil
}

// refusedPods finds what admission, such as Pod Security or a quota, has said to a workload that has no pod.
func (s Seen) refusedPods(workload *kube.Object) *Fault {
	message := s.warning(workload.GetUID(), "FailedCreate")
	var parsed struct {
		Status struct{ Conditions []metav1.Condition }
	}
	if encoded, err := workload.MarshalJSON(); err == nil && json.Unmarshal(encoded, &parsed) == nil {
		if failure := meta.FindStatusCondition(parsed.Status.Conditions, "ReplicaFailure"); failure != nil {
			message = failure.Message
		}
	}
	if message == "" {
		return nil
	}
	return &Fault{Kind: Blocked, Cause: "its pods are refused: " + message}
}

func (s Seen) claimFault(claim *corev1.PersistentVolumeClaim) *Fault {
	if claim == nil {
		return nil
	}
	kind, why := Blocked, s.warning(claim.UID, "ProvisioningFailed")
	switch class := claim.Spec.StorageClassName; {
	case claim.DeletionTimestamp != nil:
		why = "it is being deleted"
	case claim.Status.Phase == corev1.ClaimLost:
		why = "its volume is gone"
	case class == nil:
		why = "the cluster has no default StorageClass; `storage: local` in the Clusterfile makes one"
	case s.class(claim) == nil:
		why = fmt.Sprintf("no volume matches it, and there is no StorageClass %q", *class)
	case why == "":
		return nil
	default:
		kind = Retried
	}
	return &Fault{Kind: kind, Cause: fmt.Sprintf("the claim %s cannot bind: %s", claim.Name, why)}
}

// awaitsAPod reports whether a claim gets its volume only once a pod that uses it has a node.
func (s Seen) awaitsAPod(claim *corev1.PersistentVolumeClaim) bool {
	class := s.class(claim)
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer &&
		claim.Status.Phase == corev1.ClaimPending && claim.Annotations["volume.kubernetes.io/selected-node"] == "" && s.warning(claim.UID, "ProvisioningFailed") == ""
}

func (s Seen) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return find(s.Claims, func(c *corev1.PersistentVolumeClaim) bool { return c.Namespace == namespace && c.Name == name })
}

func (s Seen) class(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return find(s.Classes, func(c *storagev1.StorageClass) bool {
		return claim.Spec.StorageClassName != nil && c.Name == *claim.Spec.StorageClassName
	})
}

func (s Seen) warning(about types.UID, reason string) string {
	return cmp.Or(find(s.Warnings, func(e *corev1.Event) bool { return e.InvolvedObject.UID == about && e.Reason == reason }), &corev1.Event{}).Message
}

func find[T any](all []T, matches func(*T) bool) *T {
	for i := range all {
		if matches(&all[i]) {
			return &all[i]
		}
	}
	return nil
}
