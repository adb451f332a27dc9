package preflight

import (
	"context"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// Check makes the run's Clusterfile a desired cluster, and pulls or makes the images that it lacks.
func Check(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	for _, notice := range state.File.Notices() {
		task.Warn(notice)
	}
	resolve := func(ctx context.Context) error {
		wanted, err := state.Store.Resolve(ctx, task, state.File)
		if err == nil {
			state.Cluster = wanted
		}
		return err
	}
	if err := resolve(ctx); err != nil || len(state.Missing)+len(state.MissingAddons()) == 0 {
		return nil, err
	}
	for _, name := range state.Missing {
		steps.Note(plan.Alter, "pull "+name)
	}
	steps.Add("", func(ctx context.Context) error { return state.Store.Pull(ctx, task, state.Cluster) })
	for _, choice := range state.MissingAddons() {
		steps.Note(plan.Alter, "make "+choice.Image+" from upstream")
		steps.Add("", func(ctx context.Context) error { return makeAddon(ctx, task, choice) })
	}
	steps.Add("", resolve)
	return steps, nil
}
