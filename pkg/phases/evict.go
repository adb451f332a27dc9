package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/run"
)

const evictName = "Evict"

// Evict forgets wiped masters, and dead or unrecorded nodes that are to go, ahead of the rest: etcd admits
// no new member while it counts on them, and their pods must run elsewhere for the cluster to be usable.
func (builtin) Evict() Phase {
	all := func(task *run.Task) chores {
		work := evictions(task)
		for _, node := range task.Cluster().Removal.Unrecorded {
			work.add("remove "+node.Name, func(ctx context.Context) error { return removeUnrecorded(ctx, task, node) })
		}
		return work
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
			return state.API.ForgetNode(ctx, member.Name())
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
