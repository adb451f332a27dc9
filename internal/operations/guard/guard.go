package guard

import (
	"context"
	_ "embed"
	"slices"

	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed clear.sh
var clearScript string

// Confirm asks the user about the objects and the nodes that the plan destroys, if it has any.
func Confirm(ctx context.Context, task *run.Task) error {
	state := task.State()
	if slices.ContainsFunc(state.Plan.Removals, func(r plan.Removal) bool { return len(removal.Going(r.Verdicts)) > 0 }) {
		if err := state.Operator.ConfirmObjects(ctx); err != nil {
			return err
		}
		state.ObjectsConfirmed.Store(true)
	}
	if !slices.ContainsFunc(state.Nodes, func(m *run.Member) bool { return m.Intent.Destroys() }) {
		return nil
	}
	err := state.Operator.Confirm(ctx)
	state.Confirmed.Store(err == nil)
	return err
}

// present has what the run knows without asking.
func present(state *run.State, member *run.Member) Present {
	now := Present{Intent: member.Intent, Confirmed: state.Confirmed.Load()}
	if failed := state.Failed.Load(); failed != nil {
		now.Failed = *failed
	}
	if record := state.Record(); record != nil {
		recorded, _ := record.Node(member.Name)
		now.Marked = recorded.Leaving || record.Restoring
	}
	return now
}

// WipeHost takes the cluster off a host by its inventory, but for the spared paths.
func WipeHost(ctx context.Context, task *run.Task, member *run.Member, spared []string) error {
	if err := Check(ActWipe, present(task.State(), member)); err != nil {
		return err
	}
	inventory, _, err := install.ReadInventory(member.Facts)
	if err != nil {
		return err
	}
	return install.Uninstall(ctx, task.For(member).Node(), inventory, spared, task)
}

// RemoveMachines destroys the containers among members, and with the last of the cluster's all that they shared.
func RemoveMachines(ctx context.Context, task *run.Task, members ...*run.Member) error {
	for _, member := range members {
		if member.Disposable && member.Power != infradriver.Absent {
			now := present(task.State(), member)
			if i := slices.IndexFunc(member.Hooks, func(hook plan.Hook) bool { return hook.Pending }); i >= 0 {
				now.Hook = member.Hooks[i].Hook
			}
			if err := Check(ActWipe, now); err != nil {
				return problem.List{{Node: member.Label(), Message: err.Error()}}
			}
		}
	}
	return task.State().Driver.Remove(ctx, run.Opened(members))
}

// RollBack destroys the containers of a first create.
func RollBack(ctx context.Context, task *run.Task, members []*run.Member) error {
	state := task.State()
	if err := Check(ActRollBack, Present{Worthless: state.Fresh.Load() && !state.Initialised.Load()}); err != nil {
		return err
	}
	return state.Driver.Remove(ctx, run.Opened(members))
}

// Clear stops all pods on the task's node, and removes paths from it.
func Clear(ctx context.Context, task *run.Task, paths []string) error {
	if err := Check(ActClear, present(task.State(), task.Member())); err != nil {
		return err
	}
	return task.Node().Run(ctx, infradriver.Script("restore-clear", clearScript, paths...))
}

// WriteBackup puts a backup in the target's place, once the target has proved it sound. No other task may be at work.
func WriteBackup(ctx context.Context, task *run.Task, target *backupfile.Target, sources []backupfile.Source, volumes backupfile.ChooseVolumes) error {
	if err := Check(ActReplaceBackup, Present{Snapshot: task.State().Observer.Snapshot()}); err != nil {
		return err
	}
	return target.Write(ctx, sources, volumes, task.Warn)
}
