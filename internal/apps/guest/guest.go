// Package guest runs the commands of application images.
package guest

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/records"
)

// Steps run the applications that are due, on the task's master.
func Steps(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	for _, each := range task.State().ApplicationsDue(task.State().Record()) {
		steps.Add("run "+each.Name, func(ctx context.Context) error { return runApplication(ctx, task, each) })
	}
	return steps, nil
}

func runApplication(ctx context.Context, task *run.Task, of desired.Image) error {
	state := task.State()
	payload, inputs := state.Application(of, &task.Member().Node, state.Record())
	bundle, err := app.Prepare(payload, inputs)
	if err != nil {
		return err
	}
	if err := bundle.Install(ctx, task.Node(), task); err != nil {
		return err
	}
	return task.UpdateRecord(ctx, func(record *records.Record) {
		i := slices.IndexFunc(record.Images, func(r records.Image) bool { return r.Name == of.Name })
		record.Images[i].Ran, record.Images[i].RanVariant = app.Fingerprint(record.UID, payload.Digest, inputs), payload.Digest
	})
}
