package remove

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Leftover is a machine that has left the cluster while it was away, and still has what was installed on it.
type Leftover struct {
	// Wanted is its name or its address.
	Wanted string
	// Member is set by Find.
	Member *run.Member
}

// Find observes the cluster, whose record must show that the machine is no part of it, and then the machine.
func (l *Leftover) Find(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	snap, err := task.Observe(ctx, observe.Scope{})
	if err == nil {
		err = health.Serves(snap)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(snap.Record.Nodes, func(n records.Node) bool { return n.Answers(l.Wanted) }); i >= 0 {
		return nil, fmt.Errorf("%s is a node of the cluster: remove it with `slipway scale-down`", snap.Record.Nodes[i].Name)
	}
	at, err := l.open(ctx, task, snap)
	if err != nil {
		return nil, err
	}
	label := state.Observer.Machines()[at].Label()
	snap, err = state.Observer.Inspect(ctx, task, snapshot.Inquiry{Disks: func(node *snapshot.Node, _ []storage.Volume) bool { return node.Label() == label }})
	if err != nil {
		return nil, err
	}
	made, err := plan.MakeClean(state.File, snap, at, state.Request)
	task.Adopt(made)
	l.Member = state.Nodes[at]
	return nil, err
}

// open returns the machine's index among those observed.
func (l *Leftover) open(ctx context.Context, task *run.Task, snap *snapshot.Snapshot) (int, error) {
	state := task.State()
	var left records.Node
	if i := slices.IndexFunc(snap.Record.Removed, func(n records.Node) bool { return n.Answers(l.Wanted) }); i >= 0 {
		left = snap.Record.Removed[i]
	}
	if i := slices.IndexFunc(snap.Nodes, func(n *snapshot.Node) bool {
		if left.SSH.Address != "" {
			return n.Login() == left.SSH
		}
		return n.Label() == l.Wanted || (n.Name != "" && n.Name == cmp.Or(left.Name, l.Wanted))
	}); i >= 0 {
		return i, nil
	}
	// As a worker it is not locked, and its copy of the record is not read.
	roles := []clusterfile.Role{clusterfile.RoleNode}
	host := clusterfiles.HostAt(state.File, left.SSH.Address, left.SSH.Port, roles)
	if left.SSH.Address == "" {
		group, err := clusterfile.ParseHostGroup(clusterfile.RoleNode, l.Wanted)
		alone := clusterfile.Clusterfile{Spec: state.File.Spec}
		if alone.Spec.Hosts = []clusterfile.HostGroup{group}; err != nil || left.Name == l.Wanted || group.Container != nil || len(alone.Hosts()) != 1 {
			return 0, problem.Invalid{Err: fmt.Errorf("no machine is known as %q: give the address of one host", l.Wanted)}
		}
		host = alone.Hosts()[0]
	}
	return len(snap.Nodes), state.Observer.Also(ctx, task, host)
}

// Steps ask the user, wipe the machine, and note that in the record.
func (l *Leftover) Steps(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	member := l.Member
	if member.Intent == plan.Reset {
		steps.Add("", func(ctx context.Context) error { return guard.Confirm(ctx, task) })
		steps.Add("wipe "+member.Label(), func(ctx context.Context) error {
			if member.Gone.Store(true); member.Disposable {
				return guard.RemoveMachines(ctx, task, member)
			}
			spared, err := sparedPaths(ctx, task.For(member))
			if err != nil {
				return err
			}
			return guard.WipeHost(ctx, task, member, spared)
		})
	}
	steps.Add("", func(ctx context.Context) error {
		return task.UpdateRecord(ctx, func(record *records.Record) {
			for i, node := range record.Removed {
				if node.Is(member.Host) {
					record.Removed[i].Uncleaned = false
				}
			}
		})
	})
	return steps, nil
}
