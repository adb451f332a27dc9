package processor

import (
	"context"
	"errors"

	"github.com/slipway/slipway/internal/operations/power"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Start starts a cluster's stopped containers, and returns when they are usable. It creates
// nothing, and leaves SSH hosts alone. file need have only a name.
func Start(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	// Starting masters is how a majority comes back, so it cannot need one.
	ctx, s, err := begin(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()
	if err := s.run(ctx, startPhases(s.findContainers)); err != nil {
		return nil, err
	}
	result := s.describe(s.state.Now(ctx))
	for _, node := range result.Nodes {
		if node.Status == NodeAbsent || node.Status == NodeNotJoined {
			s.warn(node.Name + " is " + string(node.Status) + ": `slipway apply` brings it in")
		}
	}
	return result, nil
}

// Stop shuts a cluster's containers down, workers first, and leaves its SSH hosts alone. file need
// have only a name. The driver must be an [infradriver.Stopper].
func Stop(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	// A majority cannot be asked for: the run itself takes the masters away.
	ctx, s, err := begin(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()
	driver := s.state.Driver
	if locking, wrapped := driver.(lockingDriver); wrapped {
		driver = locking.Driver
	}
	stopper, able := driver.(infradriver.Stopper)
	if !able {
		return nil, refusal(ctx, "", errors.New("the driver cannot stop machines"))
	}
	if err := s.run(ctx, stopPhases(s.findContainers, power.Stop{Stopper: stopper})); err != nil {
		return nil, err
	}
	return s.describe(s.state.Now(ctx)), nil
}

// findContainers also announces them, since a cluster that was chosen by name has no Clusterfile to tell.
func (s *session) findContainers(ctx context.Context, task *run.Task) (run.Steps, error) {
	steps, err := power.Find(ctx, task)
	for _, member := range s.state.Those(func(m *run.Member) bool { return m.Disposable && m.Holds() }) {
		s.announce(member.Host)
	}
	return steps, err
}
