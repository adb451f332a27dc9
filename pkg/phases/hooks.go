package phases

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Hooks runs the Clusterfile's hooks for one action where they are due, in the file's order on each
// node. The phase has the action's name.
func (builtin) Hooks(action clusterfile.Action) Phase {
	due := func(task *Task) []run.Hook {
		return slices.DeleteFunc(slices.Clone(task.inner().Member().Hooks), func(hook run.Hook) bool { return hook.Action != action })
	}
	phase := Phase{
		Name:  string(action),
		Nodes: func(task *Task) bool { return len(due(task)) > 0 },
		Left: func(_ context.Context, task *Task) ([]string, error) {
			var left []string
			for _, hook := range due(task) {
				left = append(left, "run the hook "+hook.Hook)
			}
			return left, nil
		},
		Do: func(ctx context.Context, task *Task) error { return runHooksOf(ctx, task.inner(), action) },
	}
	switch action {
	case clusterfile.PreInitHost:
		phase.Waits = append(upgradeNames(), hookNames(clusterfile.PreInstall, clusterfile.PreScaleUp)...)
	case clusterfile.PostUpgrade:
		phase.Waits = []string{verifyName, guestName, verifyNetworkName, finishUpgradeName}
	case clusterfile.PostInitHost:
		// By then every master has written its copy of the record.
		phase.Waits, phase.Follows = []string{initName}, []string{verifyName}
	case clusterfile.PreGuest:
		phase.Waits, phase.Follows = []string{initName, string(clusterfile.PostInitHost)}, []string{registryName, verifyName}
	case clusterfile.PostInstall:
		phase.Waits = []string{verifyName, string(clusterfile.PostInitHost), guestName, verifyNetworkName}
	case clusterfile.PostScaleUp:
		phase.Waits = []string{verifyName, string(clusterfile.PostInitHost), guestName, verifyNetworkName, string(clusterfile.PostInstall)}
	case clusterfile.PreCleanHost:
		phase.Waits = hookNames(clusterfile.PreReset)
	case clusterfile.PostCleanHost:
		phase.Waits = hookNames(clusterfile.PreReset, clusterfile.PreCleanHost)
	case clusterfile.PostReset:
		// A later run, for a host that could not be cleaned, would find no master to run it on.
		phase.Waits = hookNames(clusterfile.PreReset, clusterfile.PreCleanHost)
		phase.Follows = []string{cleanName, string(clusterfile.PostCleanHost)}
	}
	return phase
}

func hookNames(actions ...clusterfile.Action) []string {
	names := make([]string, len(actions))
	for i, action := range actions {
		names[i] = string(action)
	}
	return names
}

func runHooksOf(ctx context.Context, task *run.Task, action clusterfile.Action) error {
	for _, hook := range task.Member().Hooks {
		if hook.Action == action {
			if err := runHook(ctx, task, hook); err != nil {
				return err
			}
		}
	}
	return nil
}

func runHook(ctx context.Context, task *run.Task, hook run.Hook) error {
	state, member := task.Cluster(), task.Member()
	task.Step("run the hook " + hook.Hook)
	env := state.Env(member.Host, member)
	env.Supplied["SLIPWAY_ACTION"] = string(hook.Action)
	member.Alter()
	if err := app.Run(ctx, task.Node(), "/", hook.Program, env, task.Log); err != nil {
		return fmt.Errorf("the hook %s %w", hook.Hook, err)
	}
	if !hook.Owed {
		return nil
	} else if state.HookRan != nil {
		return state.HookRan(hook.PendingHook)
	}
	return state.SaveRecord(ctx, task, func(record *records.Record) {
		record.Owed = slices.DeleteFunc(record.Owed, func(owed records.PendingHook) bool { return owed == hook.PendingHook })
	})
}
