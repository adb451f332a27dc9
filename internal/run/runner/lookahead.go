package runner

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/phases"
)

// LookAhead asks the phases that have not begun what they have left, on all nodes at once. A phase for the cluster calls it.
func (r *Runner) LookAhead(ctx context.Context) []plan.Step {
	if r.State.Plan.Asleep {
		return nil
	}
	places := append([]*run.Member{nil}, r.State.Members()...)
	found := make([][]plan.Step, len(places))
	var group errgroup.Group
	group.SetLimit(r.Concurrency)
	for i, member := range places {
		if member == nil || member.Err == nil {
			group.Go(func() error { found[i] = r.lookAt(ctx, member); return nil })
		}
	}
	_ = group.Wait() // a look that fails is part of the plan
	left := slices.Concat(found...)
	r.sort(left, r.rest)
	r.idle = len(left) == 0 && r.State.Plan.Settled && !r.State.MissedAPI.Load()
	return left
}

// lookAt looks at one node, or at the cluster as a whole if member is nil.
func (r *Runner) lookAt(ctx context.Context, member *run.Member) (all []plan.Step) {
	for _, phase := range r.rest {
		if (phase.Nodes == nil) == (member == nil) && (member == nil || r.concerns(phase, member)) {
			all = append(all, r.askAhead(ctx, phase, member)...)
		}
	}
	return all
}

// askAhead does not fail, since an earlier phase may remove the cause. If none does, this one fails in its turn.
func (r *Runner) askAhead(ctx context.Context, phase phases.Phase, member *run.Member) []plan.Step {
	task := r.task(phase.Name, member, run.LookingAhead)
	left, err := ask(ctx, phase, task)
	if err != nil {
		task.Log("cannot look ahead: " + err.Error())
		return []plan.Step{{Phase: phase.Name, Node: labelOf(member), What: "do what " + phase.Name + " finds when its turn comes"}}
	}
	return left
}
