// Package maintain takes nodes out of service for a while, and brings them back.
package maintain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Nodes are those that a command is about.
type Nodes struct {
	// Wanted has names or addresses. If it is empty, a Reboot is of all.
	Wanted []string
	// Chosen is set by Find.
	Chosen []*run.Member
}

// Find observes the cluster, which must serve.
func (n *Nodes) Find(ctx context.Context, task *run.Task) (run.Steps, error) {
	if len(n.Wanted) == 0 {
		return nil, problem.Invalid{Err: errors.New("name at least one node")}
	}
	_, err := n.find(ctx, task, func(nodes []*plan.Node) ([]*plan.Node, error) { return nodes, nil })
	return nil, err
}

func (n *Nodes) find(ctx context.Context, task *run.Task, order func([]*plan.Node) ([]*plan.Node, error)) (*snapshot.Snapshot, error) {
	state := task.State()
	snap, err := task.Observe(ctx, observe.Scope{Await: observe.AnyMaster})
	if err == nil {
		err = health.Serves(snap)
	}
	if err != nil {
		return nil, err
	}
	task.Adopt(plan.KeepRecorded(state.File, snap))
	nodes := state.Plan.Members()
	if len(n.Wanted) > 0 {
		nodes, err = state.Plan.Named(n.Wanted)
	}
	if err == nil {
		nodes, err = order(nodes)
	}
	for _, node := range nodes {
		n.Chosen = append(n.Chosen, state.Nodes[slices.Index(state.Plan.Nodes, node)])
	}
	return snap, err
}

// Names returns those of the chosen nodes.
func (n *Nodes) Names() (names []string) {
	for _, member := range n.Chosen {
		names = append(names, member.Name)
	}
	return names
}

// Drain cordons all the nodes first, so that no pod moves from one to the next. The cordons are the user's: no apply lifts them.
func (n *Nodes) Drain(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	api := task.State().API
	for _, member := range n.Chosen {
		if member.Object == nil {
			return nil, fmt.Errorf("there is no Node %s: run `slipway apply`", member.Name)
		} else if !member.Object.Spec.Unschedulable || kube.CordonedForUpgrade(member.Object) {
			steps.Add("cordon "+member.Name, func(ctx context.Context) error { return api.KeepCordoned(ctx, member.Name) })
		}
	}
	for _, member := range n.Chosen {
		steps.Add("drain "+member.Name, func(ctx context.Context) error {
			if !kube.Ready(member.Object) {
				task.Warn(member.Name + " is not Ready, so its pods cannot be seen to end; Kubernetes starts them elsewhere by itself")
				return nil
			}
			return evict(ctx, task, member)
		})
	}
	return steps, nil
}

func evict(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.State()
	node, err := state.API.Node(ctx, member.Name)
	if err != nil || node == nil {
		return err
	}
	volumes, err := storage.Volumes(ctx, state.API)
	if err != nil {
		return err
	}
	for _, volume := range storage.LostWith(volumes, []string{member.Name}) {
		if volume.Bound {
			task.Warn(member.Name + " has the only copy of " + volume.String() + ", whose pods wait until it is back")
		}
	}
	return state.API.DrainForUpgrade(ctx, node, kube.Drain{Force: state.Request.Force, Timeout: state.Request.DrainLimit(), Warn: task.Warn, Log: lines.Shared(task.Log)})
}

// Resume lets pods onto the nodes again, whoever has cordoned them.
func (n *Nodes) Resume(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	api := task.State().API
	for _, member := range n.Chosen {
		if !kube.Ready(member.Object) {
			task.Warn(member.Name + " is not Ready, and gets no pods until it is: see `slipway status`")
		}
		if member.Object != nil && member.Object.Spec.Unschedulable {
			steps.Add("uncordon "+member.Name, func(ctx context.Context) error {
				if err := api.Uncordon(ctx, member.Name); err != nil {
					return err
				}
				_, err := api.Cordon(ctx, member.Name, false)
				return err
			})
		}
	}
	return steps, nil
}
