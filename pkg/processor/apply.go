package processor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Apply looks at the real machines and does what is missing for them to match file. It can be
// cut off at any moment and run again.
func Apply(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	opts, logOut := sharingLogins(opts)
	defer logOut()
	return apply(ctx, file, opts, func(*run.Cluster) {})
}

// apply lets prepare add to the run before it starts. It takes a second pass for what the first could
// not plan: nodes that go once a master is there to take over, and a loss of data that showed late.
func apply(ctx context.Context, file *clusterfile.Clusterfile, opts Options, prepare func(*run.Cluster)) (*Result, error) {
	var state *run.Cluster
	first, err := applyOnce(ctx, file, opts, func(begun *run.Cluster) { state = begun; prepare(begun) })
	if errors.Is(err, run.ErrLateLoss) && !opts.DryRun {
		first = &Result{Changed: state.Changed.Load()}
	} else if err != nil || opts.DryRun || len(state.Removal.Postponed) == 0 {
		return first, err
	}
	reached := state.SavedRecord()
	result, err := applyOnce(ctx, file, opts, func(next *run.Cluster) {
		if prepare(next); next.Basis != nil && first.Changed {
			next.Basis = reached
		}
		state = next
	})
	if failure, failed := errors.AsType[*Error](err); failed && first.Changed {
		failure.Code = CodeFailed
	} else if err == nil && len(state.Removal.Postponed) > 0 {
		err = &Error{Code: CodeFailed, Err: fmt.Errorf("%s cannot go, since no master that stays is up: see `slipway status`", strings.Join(state.Removal.Postponed, ", "))}
	}
	if err != nil {
		return nil, err
	}
	result.Changed = result.Changed || first.Changed
	result.Changes = slices.Insert(result.Changes, 0, slices.DeleteFunc(first.Changes, func(c Change) bool { return c.Action == ActionRemove })...)
	return result, nil
}

func applyOnce(ctx context.Context, file *clusterfile.Clusterfile, opts Options, prepare func(*run.Cluster)) (*Result, error) {
	pipeline, mode := opts.Phases, changing
	if pipeline == nil {
		pipeline = ApplyPhases()
	}
	if opts.DryRun {
		pipeline, mode = planOnly(pipeline), readOnly
	}
	if err := kubeconfig.Check(opts.Kubeconfig); err != nil {
		return nil, refusal(ctx, "", err)
	}
	ctx, s, err := begin(ctx, file, opts, mode)
	if err != nil {
		return nil, err
	}
	defer s.end()
	s.announceNodes()

	state := s.cluster
	state.Removal = run.Removal{All: opts.Prune, Force: opts.Force, DrainTimeout: opts.DrainTimeout, DeleteVolumes: opts.DeleteVolumes, Confirm: s.confirmRemoval}
	state.Seen, state.Revert, state.LookingAhead = s.seenBy(file), opts.Revert, opts.DryRun
	state.Batch, state.BackupDir, state.NoUpgrade = int(min(opts.Batch, math.MaxInt32)), s.home.Backups(), opts.NoUpgrade
	prepare(state)
	plans := &planner{session: s, shown: []Change{}}
	if !opts.DryRun {
		pipeline = plans.attach(s.givingAccessEarly(pipeline), func() { s.noteRevision(file) })
	}
	err = s.run(ctx, pipeline)
	if err == nil && !opts.DryRun && state.Request != nil && len(state.Removal.Postponed) == 0 {
		if err = state.SaveRecord(ctx, run.NewTask(state, nil, reporter{emitter: s.events}, false), func(record *records.Record) { record.Request = nil }); err != nil {
			err = &Error{Code: CodeFailed, Err: err}
		}
	}
	if err == nil && !opts.DryRun {
		state.Leaving = nil
	}
	if !opts.DryRun && (err == nil || state.Changed.Load()) {
		s.noteHosts()
	}
	if err != nil {
		if s.leavesNothingToKeep(err) {
			s.rollBack(ctx)
		} else if state.Changed.Load() && state.Authority != nil {
			// kubectl helps to find out what went wrong. The run's own error is the one to report.
			_, _ = s.mergeKubeconfig()
		}
		return nil, err
	}

	result := s.describe(ctx, state.Record)
	if result.Changes = plans.shown; opts.DryRun {
		result.Plan, result.Changes = append([]Work{}, s.plan...), summarize(ctx, state, s.plan)
		return result, nil
	}
	if result.Kubeconfig, err = s.mergeKubeconfig(); err != nil {
		return nil, &Error{Code: CodeFailed, Err: fmt.Errorf("the cluster is up, but its kubeconfig could not be written: %w", err)}
	}
	if err := s.checkVolumes(ctx); err != nil {
		return nil, err
	}
	s.warnIfOutOfReach(ctx)
	if file.Spec.Network.CNI == clusterfile.CNINone && slices.ContainsFunc(result.Nodes, func(n Node) bool { return !n.Ready }) {
		s.events.emit(Event{Kind: EventWarning, Message: "network.cni is none: the nodes become Ready once you install a pod network"})
	}
	return result, nil
}

func (s *session) announceNodes() {
	for _, host := range s.cluster.File.Hosts() {
		s.events.emit(Event{Kind: EventNode, Node: host.String(), Message: strings.Join(roleNames(host.Roles), ",")})
	}
}

var errVolumesMissing = errors.New("the nodes are up, but volumes have lost their data")

// checkVolumes fails a run that answers for the whole cluster. One that was about some nodes, or a version, only warns.
func (s *session) checkVolumes(ctx context.Context) error {
	state := s.cluster
	if state.API == nil || len(state.Removal.Postponed) > 0 {
		return nil
	}
	missing, err := state.MissingVolumes(ctx)
	if len(missing) > 0 {
		err = errors.Join(fmt.Errorf("%w: %w", errVolumesMissing, missing), err)
	}
	if err != nil && state.Basis == nil {
		return &Error{Code: CodeFailed, Err: err}
	} else if err != nil {
		s.events.emit(Event{Kind: EventWarning, Message: err.Error()})
	}
	return nil
}
