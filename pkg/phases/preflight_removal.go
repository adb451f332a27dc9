package phases

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// leaseInterval is a little more than kubelet leaves between two heartbeats.
const leaseInterval = 12 * time.Second

// judgeRemovals refuses removals that would cost the cluster more than those nodes.
func judgeRemovals(ctx context.Context, task *run.Task, previous *records.Record) run.Problems {
	state := task.Cluster()
	var problems run.Problems
	for _, member := range state.Members {
		if recorded, _ := previous.Node(member.Name()); recorded.Leaving {
			problems.Addf(member.Label(), "this node is half removed: finish that with `slipway scale-down`, and then add it again")
		}
	}
	wiped, err := wipedMasters(ctx, state)
	problems.Add("", err)
	for _, member := range wiped {
		if member.Has(kubeletConf) || member.Has(manifestDir+"etcd.yaml") {
			problems.Addf(member.Label(), "this master has lost %s, but not its place in the cluster: remove it with `slipway scale-down`, and add it again", install.KubeletConfig)
		} else if !slices.Contains(state.Wiped, member) {
			problems.Add(member.Label(), judgeDead(ctx, task.For(member), "a master of this name still runs elsewhere: check the address or the container engine"))
		}
	}
	problems.Add("", planUnrecorded(ctx, task, previous))
	problems = slices.Concat(problems, planVolumes(ctx, state, previous), checkStandIns(state, previous))
	leavesEtcd := slices.Concat(state.Leaving, wiped, rejoining(state))
	if state.Wiped = wiped; len(leavesEtcd) == 0 {
		return problems
	}
	if !state.Leader.Serving(ctx) {
		problems.Addf("", "nodes can be removed, and masters joined again, only while the API answers: bring most masters back first")
		return problems
	}
	for _, member := range state.Leaving {
		recorded, _ := previous.Node(member.Name())
		if recorded.Leaving && isClean(member) {
			continue
		}
		if pending := previous.PendingOn(member.Name(), clusterfile.PostCleanHost); len(pending) > 0 && member.Facts == nil && member.State != infradriver.Absent && !state.Removal.Force {
			problems.Addf(member.Label(), "the node cannot run its hook %s: bring it back, or pass --force", pending[0].Hook)
		}
		if !isOurs(previous, member) && member.State != infradriver.Stopped && !state.Removal.Force && !state.Created {
			problems.Add(member.Label(), judgeDead(ctx, task.For(member), "the node still runs, and cannot be cleaned from here: mend the way to it, switch it off, or pass --force"))
		}
	}
	if slices.ContainsFunc(leavesEtcd, func(m *run.Member) bool { return m.Host.IsMaster() }) {
		members, err := state.EtcdMembers(ctx)
		if problems.Add("", err); members != nil {
			problems.Add("", etcd.CheckRemoval(members, memberOf(previous, leavesEtcd...)))
		}
	}
	return problems
}

func memberOf(record *records.Record, nodes ...*run.Member) func(etcd.Member) bool {
	return func(member etcd.Member) bool {
		return slices.ContainsFunc(nodes, func(node *run.Member) bool {
			recorded, _ := record.Node(node.Name())
			return member.IsOn(node.Name(), recorded.Addresses)
		})
	}
}

// isOurs reports whether the machine that answered is this very node of this very cluster.
func isOurs(record *records.Record, member *run.Member) bool {
	inventory, found := member.Inventory(record.Name)
	return found && inventory.UID == record.UID && inventory.Node == member.Name()
}

// judgeDead returns the complaint if the kubelet of a node that was not found goes on all the same.
func judgeDead(ctx context.Context, task *run.Task, complaint string) error {
	state, member := task.Cluster(), task.Member()
	node, err := state.API.Node(ctx, member.Name())
	if err != nil || !kube.Ready(node) {
		return err
	}
	task.Await("listening for the heartbeat of " + member.Name())
	before := state.API.Heartbeat(ctx, member.Name())
	if err := pause(ctx, leaseInterval); err != nil || (!before.IsZero() && state.API.Heartbeat(ctx, member.Name()).Equal(before)) {
		return err
	}
	return errors.Join(member.Err, errors.New(complaint))
}

// wipedMasters finds the masters that etcd still counts on, but that have lost their data.
func wipedMasters(ctx context.Context, state *run.Cluster) (wiped []*run.Member, err error) {
	for _, member := range state.Members {
		if !member.Host.IsMaster() || member.Err != nil || member.Started() || member.State == infradriver.Stopped || !state.Leader.Serving(ctx) {
			continue
		}
		if node, err := state.API.Node(ctx, member.Name()); err != nil {
			return nil, err
		} else if kube.Registered(node) {
			wiped = append(wiped, member)
		}
	}
	return wiped, nil
}

// isClean reports whether the machine has answered, and belongs to no cluster.
func isClean(member *run.Member) bool {
	if member.Facts == nil {
		return false
	}
	_, found, _ := install.ReadInventory(member.Facts)
	return !found
}

// planLeavingHooks gives the nodes that go their hooks. Those for a clean host are in the record
// until they have run, since the host itself no longer shows that it was the cluster's.
func planLeavingHooks(state *run.Cluster, previous *records.Record) {
	for _, member := range state.Leaving {
		member.Hooks = nil
		recorded, _ := previous.Node(member.Name())
		pending := previous.PendingOn(member.Name(), clusterfile.PostCleanHost)
		for _, plugin := range state.File.Plugins {
			for _, action := range []clusterfile.Action{clusterfile.PreCleanHost, clusterfile.PostCleanHost} {
				hook := records.PendingHook{Action: action, Hook: plugin.Metadata.Name, Node: member.Name()}
				due := isOurs(previous, member) || (recorded.Leaving && isClean(member) && slices.Contains(pending, hook))
				if due && slices.Contains(plugin.Spec.Action, action) && plugin.Spec.Scope.Includes(member.Host, member.Name()) {
					member.Hooks = append(member.Hooks, run.Hook{PendingHook: hook, Program: plugin.Spec.Data, Owed: action == clusterfile.PostCleanHost})
				}
			}
		}
	}
}

// skipUnreachable lets a command that is about certain nodes do without others that have joined and are out of reach.
func skipUnreachable(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	for _, member := range state.Members {
		if state.Needs == nil || state.Needs(member) || !errors.Is(member.Err, infradriver.ErrUnreachable) || !state.Leader.Serving(ctx) {
			continue
		}
		node, err := state.API.Node(ctx, member.Name())
		if err != nil {
			return err
		} else if member.Skipped = kube.Registered(node); member.Skipped {
			task.Warn(member.Label() + " cannot be reached, so it does not learn of this change: run `slipway apply` when it is back, or remove it with `slipway scale-down`")
		}
	}
	return nil
}
