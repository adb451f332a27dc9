package processor

import (
	"context"
	"errors"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// Stop shuts a cluster's containers down, workers first, and leaves its SSH hosts alone. file need
// have only a name. The driver must be an [infradriver.Stopper].
func Stop(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	// A majority cannot be asked for: the run itself takes the masters away.
	ctx, s, err := begin(ctx, file, opts, destroying)
	if err != nil {
		return nil, err
	}
	defer s.end()
	driver := s.cluster.Driver
	if locking, wrapped := driver.(lockingDriver); wrapped {
		driver = locking.Driver
	}
	stopper, able := driver.(infradriver.Stopper)
	if !able {
		return nil, refusal(ctx, "", errors.New("the driver cannot stop machines"))
	}
	find := phases.Phase{Name: "Find", Left: func(ctx context.Context, task *phases.Task) ([]string, error) {
		if err := s.findContainers(ctx, task); err != nil {
			return nil, err
		}
		s.mentionHosts(task)
		s.warnOfLoss()
		var problems run.Problems
		for _, member := range s.containers(infradriver.Running) {
			problems.Add(member.Label(), stopper.CheckStop(ctx, member.Machine))
			// One that does not answer can still be stopped.
			member.Err = nil
		}
		if len(problems) > 0 {
			return nil, problems
		}
		return nil, nil
	}}
	workers, masters := stopPhase("StopNodes", stopper, false), stopPhase("StopMasters", stopper, true)
	masters.Waits = []string{workers.Name}
	if err := s.run(ctx, []phases.Phase{find, workers, masters}); err != nil {
		return nil, err
	}
	if leader := s.cluster.Leader; leader != nil && leader.Disposable {
		s.cluster.API = nil
	}
	return s.describe(ctx, s.cluster.Record), nil
}

func stopPhase(name string, stopper infradriver.Stopper, masters bool) phases.Phase {
	const what = "shut down"
	return phases.Phase{
		Name: name,
		Nodes: func(task *phases.Task) bool {
			member := (*run.Task)(task).Member()
			return member.Disposable && member.State == infradriver.Running && member.Host.IsMaster() == masters
		},
		Left: func(context.Context, *phases.Task) ([]string, error) { return []string{what}, nil },
		Do: func(ctx context.Context, task *phases.Task) error {
			task.Step(what)
			return stopper.Stop(ctx, (*run.Task)(task).Member().Machine)
		},
	}
}
