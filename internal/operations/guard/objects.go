package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// RemoveObjects deletes what the user has agreed to, up to a stage and as far as that is still safe, and returns what is left of the goal.
func RemoveObjects(ctx context.Context, task *run.Task, agreed plan.Removal, last removal.Stage) (left []removal.Verdict, _ error) {
	state := task.State()
	now := Present{Confirmed: state.ObjectsConfirmed.Load()}
	if failed := state.Failed.Load(); failed != nil {
		now.Failed = *failed
	}
	wanted := removal.Going(agreed.Verdicts)
	for stage := removal.Custom; ; stage++ {
		due := slices.DeleteFunc(slices.Clone(wanted), func(v removal.Verdict) bool { return removal.StageOf(v.Key) != stage })
		if len(due) == 0 && stage <= last {
			continue
		}
		survey, err := removal.Look(ctx, state.API, agreed.Goal)
		if err != nil {
			return nil, err
		}
		if left = removal.Decide(agreed.Goal, survey, agreed.Staying, state.Request.DeleteVolumes); stage > last {
			return left, nil
		} else if err := Check(ActDeleteObjects, now); err != nil {
			return nil, err
		}
		due = slices.DeleteFunc(due, func(v removal.Verdict) bool {
			return !slices.ContainsFunc(left, func(l removal.Verdict) bool { return l.UID == v.UID && l.Stays == "" })
		})
		if err := deleteObjects(ctx, task, due, stage); err != nil {
			return nil, err
		}
	}
}

func deleteObjects(ctx context.Context, task *run.Task, due []removal.Verdict, stage removal.Stage) error {
	api := task.State().API
	var refs []kube.Ref
	for _, object := range due {
		if object.Is("statefulsets.apps") {
			if err := releaseClaims(ctx, task, object.Object); err != nil {
				return err
			}
		}
		if err := api.DeleteObject(ctx, object.Ref, object.UID, stage == removal.Workloads); err != nil {
			return err
		}
		refs = append(refs, object.Ref)
	}
	return task.Until(ctx, "the objects to go", nil, 300*time.Millisecond, func(ctx context.Context) error {
		live, err := api.ReadAll(ctx, refs)
		for _, object := range due {
			if still := live[object.Key]; still != nil && still.GetUID() == object.UID {
				return fmt.Errorf("%s is held by the finalizers %s", object.Object, strings.Join(still.GetFinalizers(), ", "))
			}
		}
		return err
	})
}

// releaseClaims leaves it to the verdicts, and not to a StatefulSet's policy, whether its claims go.
func releaseClaims(ctx context.Context, task *run.Task, set inventory.Object) error {
	api := task.State().API
	if err := api.RetainClaims(ctx, set.Namespace, set.Name); err != nil {
		return fmt.Errorf("have %s let go of its claims: %w", set, err)
	}
	return task.Until(ctx, set.String()+" to let go of its claims", nil, run.Briskly, func(ctx context.Context) error {
		claims, err := api.ListLike(ctx, kube.Ref{Key: kube.Key{Resource: "persistentvolumeclaims", Namespace: set.Namespace}, Version: "v1"})
		for _, claim := range claims {
			if slices.ContainsFunc(claim.Meta.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == set.UID }) {
				return fmt.Errorf("it still owns %s", claim.Name)
			}
		}
		return err
	})
}

// ReplaceStuckPods deletes the failing pods that keep an application's StatefulSets from their new revision. Their claims stay.
func ReplaceStuckPods(ctx context.Context, task *run.Task, seen readiness.Seen) error {
	for _, pod := range seen.StuckPods() {
		task.Step("replace the failing pod " + pod.Namespace + "/" + pod.Name)
		ref := kube.Ref{Key: kube.Key{Resource: "pods", Namespace: pod.Namespace, Name: pod.Name}, Version: "v1"}
		if err := task.State().API.DeleteObject(ctx, ref, pod.UID, false); err != nil {
			return err
		}
	}
	return nil
}
