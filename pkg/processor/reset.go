package processor

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
)

// Reset removes a whole cluster, and its context from the kubeconfig. file need have only a name,
// as from [Find]. Resetting a cluster that does not exist is not an error.
func Reset(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, destroying)
	if err != nil {
		return nil, err
	}
	defer s.end()

	note, err := s.home.ReadNote(file.Metadata.Name)
	if err == nil && note.Record != nil {
		s.cluster.Record, err = cluster.DecodeRecord(note.Record)
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}

	result := &Result{Name: file.Metadata.Name}
	confirm := phases.Phase{Name: "Confirm", Left: func(ctx context.Context, _ *phases.Task) ([]string, error) {
		result.Nodes = slices.DeleteFunc(s.describe(ctx, s.cluster.Record).Nodes, func(n Node) bool { return n.Status == NodeAbsent })
		// From here on no master leads: one that cannot be cleaned must not stop the others.
		s.cluster.Leader = nil
		if opts.Confirm != nil && len(result.Nodes) > 0 {
			if err := opts.Confirm(ctx, result.Nodes); err != nil {
				return nil, err
			}
		}
		if s.cluster.Record == nil {
			return nil, nil
		}
		note.Record = s.cluster.Record.Encode()
		return nil, s.home.WriteNote(result.Name, note)
	}}
	if err := s.run(ctx, resetPhases(confirm)); err != nil {
		return nil, err
	}
	for i := range result.Nodes {
		result.Nodes[i].Status, result.Nodes[i].Ready = NodeAbsent, false
	}
	// With only a name to go by, the context may be that of a live cluster on hosts unknown here.
	if len(result.Nodes)+len(file.Hosts())+len(note.Kubeconfigs) == 0 {
		return result, nil
	}
	forgotten, err := s.removeKubeconfig()
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: errors.Join(errors.New("the cluster is gone, but its context is still in a kubeconfig"), err)}
	}
	result.Changed = s.cluster.Changed.Load() || forgotten
	return result, nil
}
