package processor

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// List describes every cluster that is known.
func List(ctx context.Context, opts Options) ([]*Result, error) {
	names, err := knownClusters(ctx, opts)
	if err != nil {
		return nil, err
	}
	results := []*Result{}
	for _, name := range names {
		var result *Result
		file, err := Find(ctx, name, opts)
		if err == nil {
			result, err = Status(ctx, file, opts)
		}
		if ctx.Err() != nil {
			return nil, refusal(ctx, "", context.Cause(ctx))
		} else if err != nil {
			// One broken cluster must not hide the others.
			(&emitter{handle: opts.Events}).emit(Event{Kind: EventWarning, Message: name + ": " + err.Error()})
			result = &Result{Name: name, Nodes: []Node{}}
		}
		results = append(results, result)
	}
	return results, nil
}

// Status describes a cluster as it is now, and changes nothing.
func Status(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	record, err := s.surveyAndWarn(ctx)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	for _, member := range s.cluster.All() {
		if member.Node == nil && member.Err != nil && !member.Disposable {
			s.events.emit(Event{Kind: EventWarning, Message: member.Label() + ": " + member.Err.Error()})
		}
	}
	return s.describe(ctx, record), nil
}

// survey opens the cluster and finds its API and its record, which may be nil.
func (s *session) survey(ctx context.Context) (*records.Record, error) {
	state := s.cluster
	record, err := state.Survey(ctx, run.NewTask(state, nil, reporter{emitter: s.events}, false))
	if err == nil && !slices.ContainsFunc(state.All(), state.Holds) {
		return nil, fmt.Errorf("%w named %s", ErrNoCluster, state.File.Metadata.Name)
	}
	return record, err
}

// surveyAndWarn is survey for a command that goes on when the cluster's data is lost, and has no other way to say so.
func (s *session) surveyAndWarn(ctx context.Context) (*records.Record, error) {
	record, err := s.survey(ctx)
	if err == nil {
		s.warnOfLoss()
	}
	return record, err
}

func (s *session) warnOfLoss() {
	if err := s.cluster.DataLost(); err != nil {
		s.events.emit(Event{Kind: EventWarning, Message: err.Error()})
	}
}
