// Package bootstrap installs the base and the patch images on a node.
package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// Install gives the task's node what it lacks of the base and of the Clusterfile.
func Install(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	state, member := task.State(), task.Member()
	whole := "install " + state.BaseImage.Name
	if task.Planning() && member.Upgrade.ChangesPrograms() {
		return nil, nil // the node's turn does all this
	} else if member.Facts == nil || !state.HasBase(member.Facts.Arch) { // only in a plan
		return run.Steps{{What: whole}}, nil
	}
	installation, err := Plan(ctx, task)
	if err != nil {
		return nil, err
	} else if len(installation.Left()) == 0 {
		run.Shared[upToDate](task).Store(member, true)
		return nil, nil
	}
	if member.Installed() {
		steps.Note(plan.Alter, installation.Left()...)
	} else {
		// One line stands for all the files, units and images that a bare host lacks.
		steps.Note(plan.Alter, whole)
		aside := installation.SetsAside()
		steps.Note(plan.Alter, aside...)
		steps.Note(plan.Implied, slices.DeleteFunc(installation.Left(), func(line string) bool { return slices.Contains(aside, line) })...)
	}
	steps.Add("", func(ctx context.Context) error {
		end, err := awaitCores(ctx, task, installation)
		if err != nil {
			return err
		}
		defer end()
		if !installation.OnlyRoutes() {
			member.Disturb()
		}
		joinSpread(task, installation)
		if err = installation.Apply(ctx, task.Node(), task); err == nil {
			member.MarkInstalled()
			run.Shared[upToDate](task).Store(member, true)
		}
		return err
	})
	return steps, nil
}

// Plan compares what the task's node should hold with what it does.
func Plan(ctx context.Context, task *run.Task) (*install.Plan, error) {
	state, member := task.State(), task.Member()
	if state.BaseFor(member.Facts.Arch) == nil {
		return nil, fmt.Errorf("%s is not for %s", state.BaseImage.Name, member.Facts.Arch)
	}
	known, err := state.Observer.CurrentFacts(ctx, task, member.Machine)
	if err != nil {
		return nil, err
	}
	return install.NewPlan(state.Spec(&member.Node, state.Record()), known)
}
