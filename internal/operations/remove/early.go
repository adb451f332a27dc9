package remove

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// Early has the removals that cannot wait until the new nodes have joined, for the leading master's task.
func Early(_ context.Context, task *run.Task) (run.Steps, error) {
	state, removals := task.State(), Dead(task)
	for _, member := range state.With(plan.Forget) {
		removals.Add("remove "+member.Name, func(ctx context.Context) error {
			// One that does real work waits for its turn. The builtin network has no way to an unrecorded Node's pods.
			return forget(ctx, task, member, func(node *corev1.Node) bool { return !kube.Ready(node) || state.HasPodNetwork() })
		})
	}
	return append(run.Steps{{What: "update the list of removed nodes", Needed: refusalsLeft, Do: refuseRemovedNodes}}, removals.Implied()...), nil
}

// Dead takes the wiped masters, and the dead nodes that are to go, out of etcd and the API: etcd admits no new member
// while it counts on them, and their pods must run elsewhere for the cluster to be usable. It may be repeated.
func Dead(task *run.Task) (steps run.Steps) {
	state := task.State()
	dead := slices.DeleteFunc(state.With(plan.Remove), func(m *run.Member) bool { return m.IsNodeOf(state.Record()) })
	for _, member := range append(dead, state.With(plan.Replace)...) {
		steps.Add("forget what "+member.Name+" was", func(ctx context.Context) error {
			if member.Intent == plan.Remove {
				if err := markLeaving(ctx, task, member); err != nil {
					return err
				}
			}
			if err := guard.RemoveEtcdMember(ctx, task, member); err != nil {
				return err
			}
			// Its workloads are about to get new volumes.
			if marked, _ := state.Record().Node(member.Name); len(marked.Volumes) > 0 {
				if _, err := cordon(ctx, task, state.With(plan.Remove, plan.Forget)); err != nil {
					return err
				}
			}
			return deleteNode(ctx, task, member)
		})
	}
	return steps.Implied()
}

// refusalsLeft compares the API's list of the nodes that may not register with the record's.
func refusalsLeft(ctx context.Context, task *run.Task) (bool, error) {
	state := task.State()
	if len(state.Record().Removed)+len(state.With(plan.Remove)) == 0 || !task.APIAnswers(ctx) {
		return false, nil
	}
	current, err := state.API.Refuses(ctx, state.Record().Refused())
	return !current, err
}

func refuseRemovedNodes(ctx context.Context, task *run.Task) error {
	return task.State().API.RefuseNodes(ctx, task.State().Record().Refused())
}
