package guest

import (
	"context"
	"fmt"

	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

func removalSteps(task *run.Task) (steps run.Steps) {
	state := task.State()
	for _, inv := range state.Plan.Forgotten {
		steps.Add("forget the application "+inv.Name, func(ctx context.Context) error { return inv.Forget(ctx, state.API) })
	}
	for _, name := range state.Plan.Unsettled {
		steps.Add("find what the last run of "+name+" made, and then ask about removing it", func(ctx context.Context) error {
			state.Again.Store(true)
			_, err := settle(ctx, task, state.Plan.Found.Named(name).Inventory, nil, false)
			return err
		})
	}
	// One application may have the operator that finalizes another's resources.
	for _, each := range state.Plan.Removals {
		steps.Add("", func(ctx context.Context) error { return beginRemoval(ctx, task, each) })
	}
	for _, each := range state.Plan.Removals {
		what := "remove the leftovers of " + each.Name
		if each.Whole {
			what = "remove the application " + each.Name
		}
		steps.Add(what, func(ctx context.Context) error { return remove(ctx, task, each) })
		for _, verdict := range each.Verdicts {
			if verdict.Stays == "" {
				steps.Note(plan.Alter, "delete "+verdict.String())
			} else {
				steps.Note(plan.Alter, "keep "+verdict.String()+": "+verdict.Stays)
			}
		}
	}
	return steps
}

func beginRemoval(ctx context.Context, task *run.Task, agreed plan.Removal) error {
	task.State().Changed.Store(true)
	// Its claims must be known when their workloads are gone, also if this is cut off.
	if err := agreed.Save(ctx, task.State().API); err != nil {
		return err
	}
	_, err := guard.RemoveObjects(ctx, task, agreed, removal.Custom)
	return err
}

func remove(ctx context.Context, task *run.Task, agreed plan.Removal) error {
	left, err := guard.RemoveObjects(ctx, task, agreed, removal.Holders)
	if err != nil {
		return fmt.Errorf("remove from %s: %w", agreed.Name, err)
	}
	for _, line := range plan.Stays(agreed.Name, left) {
		task.Warn(line)
	}
	after := agreed.After(left)
	if agreed.Whole {
		task.State().Again.Store(true)
	}
	return after.Save(ctx, task.State().API)
}
