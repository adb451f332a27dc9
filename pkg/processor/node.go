package processor

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/operations/maintain"
	"github.com/slipway/slipway/internal/operations/remove"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// DrainNodes cordons nodes, given by names or addresses, and moves their pods elsewhere, within
// disruption budgets unless [Options.Force] is set. file need have only a name.
func DrainNodes(ctx context.Context, file *clusterfile.Clusterfile, nodes []string, opts Options) (*Result, error) {
	chosen := &maintain.Nodes{Wanted: nodes}
	return onNodes(ctx, file, "node drain", chosen, opts, func(*session) []phases.Phase { return nodePhases(chosen.Find, "Drain", chosen.Drain) })
}

// ResumeNodes lets pods onto cordoned nodes again.
func ResumeNodes(ctx context.Context, file *clusterfile.Clusterfile, nodes []string, opts Options) (*Result, error) {
	chosen := &maintain.Nodes{Wanted: nodes}
	return onNodes(ctx, file, "node resume", chosen, opts, func(*session) []phases.Phase { return nodePhases(chosen.Find, "Resume", chosen.Resume) })
}

// RebootNodes drains and restarts nodes one at a time, or all nodes if none is named. [Options.Confirm] is shown them, in their order.
func RebootNodes(ctx context.Context, file *clusterfile.Clusterfile, nodes []string, opts Options) (*Result, error) {
	reboot := &maintain.Reboot{Nodes: maintain.Nodes{Wanted: nodes}, Unlock: func([]*infradriver.Machine) {}}
	return onNodes(ctx, file, "node reboot", &reboot.Nodes, opts, func(s *session) []phases.Phase {
		driver := s.state.Driver
		if locking, wrapped := driver.(lockingDriver); wrapped {
			driver, reboot.Unlock, reboot.Relock = locking.Driver, locking.locks.Forget, locking.locks.Acquire
		}
		reboot.Stopper, _ = driver.(infradriver.Stopper)
		reboot.Confirm = func(ctx context.Context) error {
			if opts.Confirm == nil {
				return errUnconfirmed
			}
			all := s.describe(s.state.Now(ctx)).Nodes
			var inTurn []Node
			for _, member := range reboot.Chosen {
				inTurn = append(inTurn, all[slices.Index(s.state.Nodes, member)])
			}
			err := opts.Confirm(ctx, inTurn)
			if err == nil {
				s.journalStart(ctx, "node reboot", reboot.Names()...)
			}
			return err
		}
		return nodePhases(reboot.Find, "Reboot", reboot.Turns)
	})
}

func onNodes(ctx context.Context, file *clusterfile.Clusterfile, command string, chosen *maintain.Nodes, opts Options, pipeline func(*session) []phases.Phase) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, changing.orDryRun(opts))
	if err != nil {
		return nil, err
	}
	defer s.end()
	s.state.Request.Force, s.state.Request.DrainTimeout = opts.Force, opts.DrainTimeout
	err = s.run(ctx, pipeline(s))
	if s.journal(ctx, command, err, chosen.Names()...); err != nil {
		return nil, err
	}
	return s.resultOfNodes(ctx), nil
}

func (s *session) resultOfNodes(ctx context.Context) *Result {
	result := s.describe(s.state.Now(ctx))
	if s.opts.DryRun {
		result.Plan = workOf(s.runner.Left())
	}
	return result
}

// CleanNode wipes a host or a container that was removed from the cluster while it was away. A host keeps its
// volumes, unless [Options.DeleteVolumes] is set. The result has only that machine, if it held anything.
func CleanNode(ctx context.Context, file *clusterfile.Clusterfile, node string, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, changing.orDryRun(opts))
	if err != nil {
		return nil, err
	}
	defer s.end()
	leftover, wiped := &remove.Leftover{Wanted: node}, []Node{}
	err = s.run(ctx, nodePhases(leftover.Find, "Clean", func(ctx context.Context, task *run.Task) (run.Steps, error) {
		wiped = append(wiped, s.destroyed(s.state.Observer.Snapshot())...)
		return leftover.Steps(ctx, task)
	}))
	if s.journal(ctx, "node clean", err, node); err != nil {
		return nil, err
	}
	result := s.resultOfNodes(ctx)
	result.Nodes = wiped
	return result, nil
}
