package readiness

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// Report is all that keeps an application from being ready.
type Report struct {
	// Lost are objects that it needs, and that are gone.
	Lost    []inventory.Object
	Waiting []Waiting
}

// Waiting is an object that is not ready.
type Waiting struct {
	inventory.Object
	// Progress is as in "Available: 1/2".
	Progress string
	// Fault is nil if it only needs time.
	Fault *Fault
}

// String has the cause, if one is known.
func (w Waiting) String() string {
	if w.Fault != nil {
		return w.Object.String() + ": " + w.Fault.Cause
	}
	return w.Object.String() + ": " + w.Progress
}

// Ready reports whether nothing is.
func (r Report) Ready() bool { return len(r.Lost)+len(r.Waiting) == 0 }

// Check goes by kstatus, as Helm and Flux do.
func Check(seen Seen) (report Report) {
	for _, object := range seen.All() {
		live := seen.Live[object.Key]
		switch {
		case object.Leftover || seen.Removed:
		case live == nil || (live.GetDeletionTimestamp() != nil && !object.Is("persistentvolumeclaims")):
			if !object.Optional {
				report.Lost = append(report.Lost, object)
			}
		case !inventory.IsHook(live):
			if waiting, found := seen.waitingOn(object, live); found {
				report.Waiting = append(report.Waiting, waiting)
			}
		}
	}
	return report
}

func (s Seen) waitingOn(object inventory.Object, live *kube.Object) (Waiting, bool) {
	result, err := status.Compute(live)
	if err != nil { // a status of its own shape says nothing that could be waited for
		return Waiting{}, false
	}
	waiting := Waiting{Object: object, Progress: result.Message}
	switch {
	case result.Status == status.FailedStatus:
		// kstatus gives up on a pod at its first crash, or after 15 seconds without a node.
		if waiting.Fault = cmp.Or(s.podFault(live), &Fault{Cause: result.Message}); !object.Is("pods") {
			waiting.Fault.Kind = Failed
		}
		return waiting, true
	case result.Status == status.CurrentStatus && !isUnfinishedJob(object, live):
		return s.unreachable(object, live)
	case object.Is("persistentvolumeclaims"):
		claim := s.claim(object.Namespace, object.Name)
		if claim != nil && s.awaitsAPod(claim) {
			return waiting, false
		}
		waiting.Fault = s.claimFault(claim)
	default:
		waiting.Fault = s.podFault(live)
	}
	return waiting, true
}

// isUnfinishedJob is stricter than kstatus, for which a Job need only have started: it may be a migration that is about to fail.
func isUnfinishedJob(object inventory.Object, live *kube.Object) bool {
	completed, _, _ := unstructured.NestedString(live.Object, "status", "completionTime")
	suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend")
	return object.Is("jobs.batch") && completed == "" && !suspended
}

// Unproven returns the objects that count as ready only because it is too early to tell: Kubernetes calls a container
// without a probe ready as soon as it runs, also if it exits a moment later.
func (s Seen) Unproven(now time.Time) (unproven []Waiting) {
	const trial = 5 * time.Second
	isNew := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.State.Running != nil && now.Sub(status.State.Running.StartedAt.Time) < trial &&
				slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
					return c.Name == status.Name && c.ReadinessProbe == nil && c.StartupProbe == nil
				})
		})
	}
	for _, object := range s.All() {
		live := s.Live[object.Key]
		if live == nil || object.Leftover || inventory.IsHook(live) {
			continue
		}
		if _, waits := s.waitingOn(object, live); !waits && slices.ContainsFunc(s.PodsOf(live), isNew) {
			unproven = append(unproven, Waiting{Object: object, Progress: "just started"})
		} else if !waits && slices.Contains(s.Unanswered, object.Key) {
			unproven = append(unproven, Waiting{Object: object, Progress: "its operator has not answered"})
		}
	}
	return unproven
}
