package power

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Start starts the stopped containers, and observes what stopped masters could not tell.
func Start(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Note(plan.Alter, "start the containers")
	steps.Add("", func(ctx context.Context) error { return start(ctx, task) })
	return steps, nil
}

func start(ctx context.Context, task *run.Task) error {
	state := task.State()
	if stopped := containers(state, infradriver.Stopped); len(stopped) > 0 {
		for _, member := range stopped {
			task.Step("start " + member.Label())
		}
		if err := state.Driver.Create(ctx, run.Opened(stopped), infradriver.Setup{Progress: task}); err != nil {
			return err
		}
	}
	snap, err := state.Observer.Observe(ctx, task, observe.Scope{Known: state.Record()})
	if err != nil {
		return err
	}
	task.Adopt(plan.KeepAll(state.File, snap))
	mentionHosts(task)
	switch lost := snap.Lost(); {
	case snap.Err != nil:
		return snap.Err
	case len(lost) > 0:
		return cmp.Or(health.Data(snap), fmt.Errorf("the containers run, but on %s %s: `slipway apply` joins that master again", lost[0].Label(), lost[0].Loss))
	case snap.Authority != nil && snap.Record != nil:
	case snap.Leader == nil:
		task.Warn("no master is known, so the nodes are not awaited: name the Clusterfile with -f")
	default:
		return errors.New("the containers run, but no master that can be reached has a control plane: run `slipway apply`")
	}
	return nil
}
