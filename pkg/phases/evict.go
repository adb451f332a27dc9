package phases

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/run"
)

const evictName = "Evict"

// Evict forgets wiped masters, and dead nodes that are to go, ahead of the rest: etcd admits
// no new member while it counts on them, and their pods must run elsewhere for the cluster to be usable.
func (builtin) Evict() Phase {
	all := func(task *run.Task) chores {
		// One that does real work waits for Leave. The builtin network has no way to an unrecorded Node's pods.
		return append(evictions(task), unrecordedRemovals(task, func(node *corev1.Node) bool { return !kube.Ready(node) || hasPodNetwork(task) })...)
	}
	return withChores(
		Phase{Name: evictName, Nodes: func(t *Task) bool { return leads(t) && len(all(t.inner())) > 0 }},
		func(_ context.Context, task *run.Task) (chores, error) { return all(task), nil })
}

func evictions(task *run.Task) (work chores) {
	state := task.Cluster()
	dead := slices.DeleteFunc(slices.Clone(state.Leaving), func(m *run.Member) bool { return isOurs(state.Record, m) })
	for _, member := range append(dead, state.Wiped...) {
		work.add("forget what "+member.Name()+" was", func(ctx context.Context) error {
			if slices.Contains(state.Leaving, member) {
				if err := markLeaving(ctx, task, member); err != nil {
					return err
				}
			}
			if err := leaveEtcd(ctx, task, member); err != nil {
				return err
			}
			return forgetNode(ctx, task, member)
		})
	}
	return work
}

// earlyEvictions are for a phase that every other node is waiting for, and which may thus replace the record.
func earlyEvictions(task *run.Task) (work chores) {
	state := task.Cluster()
	for _, eviction := range evictions(task) {
		work.add(eviction.name, func(ctx context.Context) error {
			defer func() { state.Record = state.SavedRecord() }()
			return eviction.do(ctx)
		})
	}
	return work
}
