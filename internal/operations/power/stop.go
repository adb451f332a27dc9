package power

import (
	"context"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Stop shuts containers down through a driver that can.
type Stop struct{ infradriver.Stopper }

// Check refuses to stop a cluster of which a container would not come back.
func (s Stop) Check(ctx context.Context, task *run.Task) (run.Steps, error) {
	mentionHosts(task)
	if err := health.DataLost(task.State().Observer.Snapshot()); err != nil {
		task.Warn(err.Error())
	}
	var problems problem.List
	for _, member := range containers(task.State(), infradriver.Running) {
		problems.Add(member.Label(), s.CheckStop(ctx, member.Opened()))
		// One that does not answer can still be stopped.
		member.SetErr(nil)
	}
	return nil, problems.Err()
}

// Node shuts the task's container down.
func (s Stop) Node(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Add("shut down", func(ctx context.Context) error { return s.Stop(ctx, task.Member().Opened()) })
	return steps, nil
}
