// Package remove takes nodes out of a cluster, and whole clusters off their machines.
package remove

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/hooks"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Steps remove the nodes that go, through the leading master, and then tell the others.
func Steps(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	if len(state.Plan.Departing()) > 0 {
		steps = append(steps, run.On(removeAll, state.Leader))
	}
	if len(state.With(plan.Remove)) > 0 {
		steps = append(steps, run.On(reroute, slices.DeleteFunc(state.Members(), func(m *run.Member) bool { return m.Err != nil })...))
	}
	return steps, nil
}

func removeAll(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	roster, leaving := state.Plan.Roster, state.With(plan.Remove)
	all := slices.Concat(state.With(plan.Forget), leaving)
	var waiting []*run.Member
	for i, member := range all {
		what := "remove " + member.Name
		steps.Add(what, func(ctx context.Context) (err error) {
			if i == 0 {
				if err = guard.Retire(ctx, task, member); err == nil {
					waiting, err = cordon(ctx, task, all[1:])
				}
			}
			waiting = slices.DeleteFunc(waiting, func(m *run.Member) bool { return m == member })
			if err == nil && member.Intent == plan.Forget {
				err = forget(ctx, task, member, func(*corev1.Node) bool { return true })
			} else if err == nil {
				recorded, _ := state.Record().Node(member.Name)
				if roster = clusterfiles.Without(roster, recorded.Is); member == leaving[len(leaving)-1] {
					roster = state.File
				}
				err = leave(ctx, task, member, roster)
			}
			if err != nil {
				uncordon(ctx, task, waiting)
				return fmt.Errorf("%s: %w", what, err)
			}
			return nil
		})
	}
	return steps.Implied(), nil
}

// reroute updates a node's routes, its balancer and its registries.
func reroute(ctx context.Context, task *run.Task) (run.Steps, error) {
	if task.Planning() {
		return run.Steps{{What: "drop the routes to the nodes that go"}}, nil
	}
	task.Member().Alter()
	return bootstrap.Install(ctx, task)
}

// leave can be repeated from any point: the record lets go of the node last. rest is the Clusterfile without it.
func leave(ctx context.Context, task *run.Task, member *run.Member, rest *clusterfile.Clusterfile) error {
	state := task.State()
	if recorded, _ := state.Record().Node(member.Name); member.IsNodeOf(state.Record()) && !recorded.Leaving {
		if err := guard.Drain(ctx, task, member); err != nil {
			return err
		}
		if err := hooks.Steps(member, clusterfile.PreCleanHost).Do(ctx, task.For(member)); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context, *run.Task, *run.Member) error{markLeaving, handOver, guard.RemoveEtcdMember, wipe, deleteNode} {
		if err := step(ctx, task, member); err != nil {
			return err
		}
	}
	applied, err := rest.Redacted()
	if err != nil {
		return err
	}
	defer state.Observer.Drop(member.Machine)
	return task.UpdateRecord(ctx, func(record *records.Record) {
		record.Clusterfile = string(applied)
		record.Remove(member.Name, isCleanable(record, member))
	})
}

// markLeaving notes all that a later run needs to finish the removal, when the node may no longer tell.
func markLeaving(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.State()
	member.Gone.Store(true)
	err := task.UpdateRecord(ctx, func(record *records.Record) {
		node := &record.Nodes[slices.IndexFunc(record.Nodes, func(n records.Node) bool { return n.Name == member.Name })]
		node.Leaving, node.Volumes = true, slices.Compact(slices.Sorted(slices.Values(append(volumeIDs(state, member.Name), node.Volumes...))))
		for _, hook := range member.Hooks {
			if hook.Pending && !slices.Contains(record.Pending, hook.PendingHook) {
				record.Pending = append(record.Pending, hook.PendingHook)
			}
		}
	})
	if err != nil {
		return err
	}
	return refuseRemovedNodes(ctx, task)
}

// handOver moves the floating address off a master while its API still serves.
func handOver(ctx context.Context, task *run.Task, member *run.Member) error {
	if !member.IsNodeOf(task.State().Record()) || !install.KeptAddress(member.Facts).IsValid() {
		return nil
	}
	return install.StopKeepalived(ctx, task.NodeOf(member))
}

// deleteNode deletes a Node, and the volumes that the record says go with it.
func deleteNode(ctx context.Context, task *run.Task, member *run.Member) error {
	if err := guard.DeleteNode(ctx, task, member, nil); err != nil {
		return err
	}
	marked, _ := task.State().Record().Node(member.Name)
	return guard.DeleteVolumes(ctx, task, member, marked.Volumes)
}

func volumeIDs(state *run.State, node string) (ids []string) {
	for _, volume := range state.Plan.VolumesOn(node) {
		ids = append(ids, volume.ID())
	}
	return ids
}

// isCleanable reports whether wipe leaves the node without the cluster's credentials.
func isCleanable(record *records.Record, member *run.Member) bool {
	return member.IsNodeOf(record) || member.Clean() || (member.Disposable && member.Power != infradriver.Absent)
}

// wipe takes the cluster off a host, or destroys a container.
func wipe(ctx context.Context, task *run.Task, member *run.Member) error {
	switch record := task.State().Record(); {
	case member.Disposable:
	case member.Facts == nil:
		task.Warn(plan.Uncleaned(member.Label()+" cannot be reached", member.Host.IsMaster()))
	case !isCleanable(record, member):
		task.Warn(plan.Uncleaned(member.Label()+" does not answer as this node", member.Host.IsMaster()))
	case member.IsNodeOf(record):
		if err := guard.WipeHost(ctx, task, member, nil); err != nil {
			return err
		}
	}
	if err := hooks.Steps(member, clusterfile.PostCleanHost).Do(ctx, task.For(member)); err != nil {
		return err
	}
	// This also stops the lock from counting on a host.
	return guard.RemoveMachines(ctx, task, member)
}
