package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Apply looks at the real machines and does what is missing for them to match file. It can be
// cut off at any moment and run again.
func Apply(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	opts, logOut := sharingLogins(opts)
	defer logOut()
	return apply(ctx, file, opts, func(request *plan.Request) { request.AllApps = true }, nil)
}

// apply lets a command add to the request. What applications have left behind shows only once they have run, so
// further passes remove that. later is for the plan.
func apply(ctx context.Context, file *clusterfile.Clusterfile, opts Options, ask func(*plan.Request), later []string) (*Result, error) {
	// One to repair, one to prune, and one to free the registry.
	const followUps = 3
	result, state, err := applyNodes(ctx, file, opts, ask, later)
	opts.Rerun = nil
	for pass := 0; err == nil && state.Again.Load() && pass < followUps; pass++ {
		first, reached := result, state.Record()
		result, state, err = applyNodes(ctx, file, opts, func(request *plan.Request) {
			if ask(request); request.Basis != nil {
				request.Basis = reached
			}
			request.FollowsUp, request.Command = true, nil
		}, nil)
		if failure, failed := errors.AsType[*Error](err); failed && first.Changed {
			failure.Code = CodeFailed
		} else if err == nil {
			result.Changed, result.Changes = result.Changed || first.Changed, append(first.Changes, result.Changes...)
		}
	}
	return result, err
}

// noNode is the Needs of a command that can do without any node that is out of reach.
func noNode(string) bool { return false }

// applyNodes takes a second pass for what the first could not plan: nodes that go once a master is there to
// take over, and a loss of data that showed late.
func applyNodes(ctx context.Context, file *clusterfile.Clusterfile, opts Options, ask func(*plan.Request), later []string) (*Result, *run.State, error) {
	first, state, err := applyOnce(ctx, file, opts, ask, later)
	if errors.Is(err, observe.ErrLateLoss) && !opts.DryRun {
		first = &Result{Changed: state.Changed.Load()}
	} else if err != nil || opts.DryRun || len(state.Plan.Postponed()) == 0 {
		return first, state, err
	}
	reached := state.Record()
	if first.Changed && err == nil {
		opts.Rerun = nil
	}
	result, state, err := applyOnce(ctx, file, opts, func(request *plan.Request) {
		if ask(request); request.Basis != nil && first.Changed {
			request.Basis = reached
		}
	}, later)
	if failure, failed := errors.AsType[*Error](err); failed && first.Changed {
		failure.Code = CodeFailed
	} else if err == nil && len(state.Plan.Postponed()) > 0 {
		err = &Error{Code: CodeFailed, Err: fmt.Errorf("%s cannot go, since no master that stays is up: see `slipway status`", strings.Join(state.Plan.Postponed(), ", "))}
	}
	if err != nil {
		return nil, state, err
	}
	result.Changed = result.Changed || first.Changed
	result.Changes = slices.Insert(result.Changes, 0, slices.DeleteFunc(first.Changes, func(c Change) bool { return c.Action == ActionRemove })...)
	return result, state, nil
}

func applyOnce(ctx context.Context, file *clusterfile.Clusterfile, opts Options, ask func(*plan.Request), later []string) (_ *Result, _ *run.State, err error) {
	if err := kubeconfig.Check(opts.Kubeconfig); err != nil {
		return nil, nil, refusal(ctx, "", err)
	}
	ctx, s, err := begin(ctx, file, opts, changing.orDryRun(opts))
	if err != nil {
		return nil, nil, err
	}
	defer s.end()
	for _, host := range file.Hosts() {
		s.announce(host)
	}

	state, shown := s.state, []Change{}
	request := &state.Request
	request.Prune, request.Force, request.DrainTimeout, request.NoUpgrade = opts.Prune, opts.Force, opts.DrainTimeout, opts.NoUpgrade
	request.Seen, request.Revert, request.Batch = s.seenBy(file), opts.Revert, int(min(opts.Batch, math.MaxInt32))
	request.NoWait, request.PruneApps = opts.NoWait, opts.Prune && (opts.ConfirmObjects != nil || opts.DryRun)
	for _, name := range opts.Rerun {
		request.Rerun = append(request.Rerun, applicationName(name))
	}
	ask(request)
	request.DropAddons = request.AllApps && (opts.ConfirmObjects != nil || opts.DryRun)
	state.Operator.ShowPlan = func(ctx context.Context) error {
		changes := changesOf(state.Plan.Changes(s.runner.LookAhead(ctx), later))
		if err := context.Cause(ctx); err != nil {
			return err
		}
		shown = append(shown, changes...)
		s.events.emit(Event{Kind: EventPlan, Changes: changes})
		return nil
	}
	command, details := cmp.Or(opts.command, "apply"), []string(nil)
	state.Operator.Accepted = func() {
		s.noteRevision(file)
		if details = s.detailsOf(shown, state.Observer.Snapshot().Record); len(shown) > 0 {
			s.journalStart(ctx, command, details...)
		}
	}
	defer func() {
		if opts.restored && !request.FollowsUp {
			state.Changed.Store(true)
		}
		s.journal(ctx, command, err, details...)
	}()
	// kubectl can then watch the rest of the run. Its end writes the file again, and reports a failure.
	state.Operator.Initialised = func() { _, _ = s.mergeKubeconfig(ctx) }

	pipeline := opts.Phases
	if pipeline == nil {
		pipeline = ApplyPhases()
	}
	if err = s.run(ctx, pipeline); err == nil && state.Plan == nil {
		err = &Error{Code: CodeInvalid, Err: errors.New("Options.Phases lacks Preflight: it must keep all of ApplyPhases")}
	}
	if err != nil {
		if !s.afterFailure(ctx, err) && state.Changed.Load() && state.Authority != nil {
			// kubectl helps to find out what went wrong. The run's own error is the one to report.
			_, _ = s.mergeKubeconfig(ctx)
			s.keepImages(ctx)
		}
		return nil, state, err
	}
	if opts.DryRun {
		result := s.describe(state.Now(ctx))
		result.Plan, result.Changes = workOf(s.runner.Left()), changesOf(state.Plan.Changes(s.runner.Left(), later))
		return result, state, nil
	}
	s.keepImages(ctx)
	result, err := s.conclude(ctx)
	if err == nil {
		result.Changes = shown
	}
	return result, state, err
}
