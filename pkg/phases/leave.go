package phases

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	leaveName = "Leave"

	defaultDrainTimeout = 2 * time.Minute
)

// Leave removes nodes one at a time, once those that are to take over are there.
func (builtin) Leave() Phase {
	return withChores(Phase{
		Name: leaveName, Follows: append(hookNames(clusterfile.PostInitHost, clusterfile.PostUpgrade, clusterfile.PostInstall, clusterfile.PostScaleUp), verifyName, verifyNetworkName),
		Nodes: func(t *Task) bool { return leads(t) && len(t.inner().Cluster().Leaving) > 0 },
	}, func(_ context.Context, task *run.Task) (work chores, _ error) {
		for i, member := range task.Cluster().Leaving {
			work.add("remove "+member.Name(), func(ctx context.Context) (err error) {
				if i == 0 {
					err = requireSuccessors(ctx, task.Cluster())
				}
				if err == nil {
					err = leave(ctx, task, member)
				}
				if err != nil {
					return fmt.Errorf("remove %s: %w", member.Name(), err)
				}
				return nil
			})
		}
		return work, nil
	})
}

// requireSuccessors fails unless every node that stays has joined.
func requireSuccessors(ctx context.Context, state *run.Cluster) error {
	nodes, err := state.API.Nodes(ctx)
	if err != nil {
		return err
	}
	registered := map[string]bool{}
	for _, node := range nodes {
		registered[node.Name] = cluster.Registered(&node)
	}
	for _, staying := range state.Members {
		if !registered[staying.Name()] || (staying.Host.IsMaster() && staying.Err == nil && !staying.Established() && !staying.Serving(ctx)) {
			return fmt.Errorf("it stays until %s has joined", staying.Name())
		}
	}
	return nil
}

// leave can be repeated from any point: the record lets go of the node last.
func leave(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.Cluster()
	recorded, _ := state.Record.Node(member.Name())
	if isOurs(state.Record, member) && !recorded.Leaving {
		if err := drainNode(ctx, task, member); err != nil {
			return err
		}
		if err := runHooksOf(ctx, task.For(member), clusterfile.PreCleanHost); err != nil {
			return err
		}
	}
	if err := markLeaving(ctx, task, member); err != nil {
		return err
	}
	if err := leaveEtcd(ctx, task, member); err != nil {
		return err
	}
	if err := wipe(ctx, task, member); err != nil {
		return err
	}
	if err := state.API.ForgetNode(ctx, member.Name()); err != nil {
		return err
	}
	state.Roster = clusterfiles.Without(state.Roster, recorded.Is)
	if member == state.Leaving[len(state.Leaving)-1] {
		state.Roster = state.File
	}
	applied, err := state.Roster.Redacted()
	if err != nil {
		return err
	}
	err = state.SaveRecord(ctx, task, func(record *cluster.Record) {
		record.Clusterfile = string(applied)
		record.Remove(member.Name())
	})
	state.Record = state.SavedRecord() // every other node is waiting for this phase
	return err
}

func markLeaving(ctx context.Context, task *run.Task, member *run.Member) error {
	member.Gone.Store(true)
	return task.Cluster().SaveRecord(ctx, task, func(record *cluster.Record) {
		record.Nodes[slices.IndexFunc(record.Nodes, func(n cluster.RecordNode) bool { return n.Name == member.Name() })].Leaving = true
	})
}

func drainNode(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.Cluster()
	node, err := state.API.Node(ctx, member.Name())
	// Without a kubelet, no pod would ever be seen to end.
	if err != nil || !cluster.Ready(node) || !member.Facts.Units[install.KubeletUnit].Active {
		return err
	}
	task.Step("drain " + member.Name())
	return state.API.Drain(ctx, node, cluster.Drain{
		Force: state.Removal.Force, Timeout: cmp.Or(state.Removal.DrainTimeout, defaultDrainTimeout), Warn: task.Warn, Log: lines.Shared(task.Log),
	})
}

// wipe takes the cluster off a host, or destroys a container.
func wipe(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.Cluster()
	inventory, _ := member.Inventory(state.Record.Name)
	ours := isOurs(state.Record, member)
	if !member.Disposable && member.Facts == nil {
		task.Warn(member.Label() + " cannot be reached, so it keeps what was installed: wipe it before it comes back, or it will try to rejoin")
	}
	if ours && !member.Disposable {
		if err := install.Uninstall(ctx, task.Logged(member.Node, member.Label()+": "), inventory, task); err != nil {
			return err
		}
	}
	if ours {
		if err := runHooksOf(ctx, task.For(member), clusterfile.PostCleanHost); err != nil {
			return err
		}
	}
	// This also stops the lock from counting on the machine.
	return state.Driver.Remove(ctx, []*infradriver.Machine{member.Machine})
}
