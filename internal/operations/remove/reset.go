package remove

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Reset is the removal of a whole cluster, with what the attempts before have left.
type Reset struct {
	// Record, which may be nil, stands for the cluster's if no master has one any more.
	Record  *records.Record
	Earlier plan.Resumption
	// Remember is given what another attempt needs, before anything is destroyed.
	Remember func(*records.Record, plan.Resumption) error
}

// Find observes the cluster's machines, whether or not the Clusterfile lists them, and plans.
func (r Reset) Find(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	if _, err := state.Observer.Observe(ctx, task, observe.Scope{Known: r.Record}); err != nil {
		return nil, err
	}
	snap, err := state.Observer.Inspect(ctx, task, snapshot.Inquiry{Disks: func(node *snapshot.Node, _ []storage.Volume) bool { return node.Holds() }})
	if err != nil {
		return nil, err
	}
	made, err := plan.MakeReset(state.File, snap, state.Request, r.Earlier)
	if task.Adopt(made); err != nil || !slices.ContainsFunc(state.Nodes, func(m *run.Member) bool { return len(m.Hooks) > 0 }) {
		return nil, err
	}
	if state.Secrets, err = state.File.Secrets(); err != nil {
		return nil, problem.Invalid{Err: errors.Join(err, errors.New("--skip-hooks resets without secrets"))}
	}
	return nil, nil
}

// Confirm asks the user.
func (r Reset) Confirm(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Add("", func(ctx context.Context) error {
		state := task.State()
		if err := guard.Confirm(ctx, task); err != nil {
			return err
		}
		// From here on no master leads: one that cannot be cleaned must not stop the others.
		state.Leader = nil
		return r.Remember(state.Record(), state.Plan.Reset)
	})
	return steps, nil
}

// Clean takes the cluster off the task's host.
func Clean(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Note(plan.Alter, "remove what Slipway put here")
	steps.Add("", func(ctx context.Context) error {
		spared, err := sparedPaths(ctx, task)
		if err != nil {
			return err
		}
		return guard.WipeHost(ctx, task, task.Member(), spared)
	})
	return steps, nil
}

// sparedPaths looks at the host again, since it may have gained a volume while the user was asked.
func sparedPaths(ctx context.Context, task *run.Task) (paths []string, _ error) {
	state, member := task.State(), task.Member()
	volumes := state.Plan.VolumesOn(member.Name)
	disk, err := storage.Look(ctx, task.Node(), member.Name, volumes)
	for _, volume := range append(volumes, disk.Unnamed...) {
		if volume.Path != "" && state.Plan.Spares(&member.Node, volume, state.Request.DeleteVolumes) {
			paths = append(paths, volume.Path)
		}
	}
	return paths, err
}

// Containers destroys the machines that Slipway created. A cluster that was cut off before its first node may still have a network.
func Containers(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Note(plan.Alter, "remove the cluster's containers, volumes and network")
	steps.Add("", func(ctx context.Context) error {
		for _, member := range task.State().With(plan.Reset) {
			if member.Disposable {
				task.Step("remove " + member.Label())
			}
		}
		return guard.RemoveMachines(ctx, task, task.State().Nodes...)
	})
	return steps, nil
}
