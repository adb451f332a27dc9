package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// Start starts a cluster's stopped containers, and returns when they are usable. It creates
// nothing, and leaves SSH hosts alone. file need have only a name.
func Start(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	// Starting masters is how a majority comes back, so it cannot need one.
	ctx, s, err := begin(ctx, file, opts, destroying)
	if err != nil {
		return nil, err
	}
	defer s.end()
	find := phases.Phase{Name: "Find", Left: func(ctx context.Context, task *phases.Task) ([]string, error) {
		return nil, s.findContainers(ctx, task)
	}}
	start := phases.Phase{
		Name: "Start",
		Left: func(context.Context, *phases.Task) ([]string, error) { return []string{"start the containers"}, nil },
		Do:   s.startContainers,
	}
	if err := s.run(ctx, []phases.Phase{find, start, builtin.Resume()}); err != nil {
		return nil, err
	}
	result := s.describe(ctx, s.cluster.Record)
	for _, node := range result.Nodes {
		if node.Status == NodeAbsent || node.Status == NodeNotJoined {
			s.events.emit(Event{Kind: EventWarning, Message: node.Name + " is " + string(node.Status) + ": `slipway apply` brings it in"})
		}
	}
	return result, nil
}

func (s *session) startContainers(ctx context.Context, public *phases.Task) error {
	state, task := s.cluster, (*run.Task)(public)
	if stopped := s.containers(infradriver.Stopped); len(stopped) > 0 {
		for _, member := range stopped {
			task.Step("start " + member.Label())
		}
		if err := state.Driver.Create(ctx, run.Machines(stopped), infradriver.Setup{Progress: task}); err != nil {
			return err
		}
	}
	if err := s.lookAgain(ctx, task); err != nil {
		return err
	}
	s.mentionHosts(public)
	switch lost := state.LostMasters(); {
	case len(lost) > 0:
		return cmp.Or(state.CheckData(state.Record), fmt.Errorf("the containers run, but on %s %s: `slipway apply` joins that master again", lost[0].Label(), lost[0].Loss))
	case state.API != nil && state.Record != nil:
	case state.Leader == nil:
		task.Warn("no master is known, so the nodes are not awaited: name the Clusterfile with -f")
	default:
		return errors.New("the containers run, but no master that can be reached has a control plane: run `slipway apply`")
	}
	return nil
}

// lookAgain learns what stopped masters could not tell, without opening and locking them twice.
func (s *session) lookAgain(ctx context.Context, task *run.Task) error {
	state := s.cluster
	questions := install.InventoryQuestions()
	questions.Files = []string{run.JoiningMark, install.KubeletConfig}
	for _, member := range state.All() {
		member.Facts = nil
	}
	if err := state.Gather(ctx, task, questions); err != nil {
		return err
	}
	record, err := state.Discover(ctx)
	if err != nil {
		return err
	}
	if state.Record == nil && record != nil {
		if err := errors.Join(state.OpenRecorded(ctx, record), state.Gather(ctx, task, questions)); err != nil {
			return err
		}
		state.Identify(record)
	}
	state.Record, state.Members, state.Strays = cmp.Or(record, state.Record), state.All(), nil
	return nil
}
