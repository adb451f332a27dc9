package processor

import (
	"context"

	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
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
			opts.emit(Event{Kind: EventWarning, Message: name + ": " + err.Error()})
			result = &Result{Name: name, Nodes: []Node{}}
		}
		results = append(results, result)
	}
	return results, nil
}

// Status describes a cluster as it is now, and changes nothing.
func Status(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	s, snap, err := look(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer s.end()
	for _, node := range snap.Nodes {
		if !node.Connected && node.Err != nil && !node.Disposable {
			s.warn(problem.List{{Node: node.Label(), Message: node.Err.Error()}}.Error())
		}
	}
	return s.describe(snap), nil
}

// look begins a command that changes nothing, and goes on when the cluster's data is lost. The caller ends the session.
func look(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*session, *snapshot.Snapshot, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, nil, err
	}
	snap, err := s.task().Observe(ctx, observe.Scope{})
	if err != nil {
		s.end()
		return nil, nil, refusal(ctx, "", err)
	}
	s.warnOfLoss(snap)
	return s, snap, nil
}

func (s *session) warnOfLoss(snap *snapshot.Snapshot) {
	if err := health.DataLost(snap); err != nil {
		s.warn(err.Error())
	}
}
