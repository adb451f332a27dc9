// Package hooks runs the Clusterfile's hooks. Package plan decides where they are due.
package hooks

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Due returns those of an action that have yet to run on a node, in the Clusterfile's order.
func Due(member *run.Member, action clusterfile.Action) []plan.Hook {
	return slices.DeleteFunc(slices.Clone(member.Hooks), func(hook plan.Hook) bool { return hook.Action != action })
}

// Steps run them, in a task of that node.
func Steps(member *run.Member, action clusterfile.Action) (steps run.Steps) {
	for _, hook := range Due(member, action) {
		steps = append(steps, run.Step{What: "run the hook " + hook.Hook, Do: func(ctx context.Context, task *run.Task) error { return runHook(ctx, task, hook) }})
	}
	return steps
}

func runHook(ctx context.Context, task *run.Task, hook plan.Hook) error {
	state, member := task.State(), task.Member()
	env := state.Env(member.Host, &member.Node, state.Record())
	env.Supplied["SLIPWAY_ACTION"] = string(hook.Action)
	member.Alter()
	if err := app.Run(ctx, task.Node(), "/", hook.Program, env, task.Log); err != nil {
		return fmt.Errorf("the hook %s %w", hook.Hook, err)
	}
	member.Hooks = slices.DeleteFunc(slices.Clone(member.Hooks), func(due plan.Hook) bool { return due == hook })
	if !hook.Pending {
		return nil
	} else if state.Operator.HookRan != nil {
		return state.Operator.HookRan(hook.PendingHook)
	}
	return task.UpdateRecord(ctx, func(record *records.Record) {
		record.Pending = slices.DeleteFunc(record.Pending, func(pending records.PendingHook) bool { return pending == hook.PendingHook })
	})
}
