package processor

import (
	"context"
	"errors"
	"slices"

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

	result := &Result{Name: file.Metadata.Name}
	confirm := phases.Phase{Name: "Confirm", Left: func(ctx context.Context, _ *phases.Task) ([]string, error) {
		result.Nodes = slices.DeleteFunc(s.describe(ctx, s.cluster.Record).Nodes, func(n Node) bool { return n.Status == NodeAbsent })
		// From here on no master leads: one that cannot be cleaned must not stop the others.
		s.cluster.Leader = nil
		if opts.Confirm == nil || len(result.Nodes) == 0 {
			return nil, nil
		}
		return nil, opts.Confirm(ctx, result.Nodes)
	}}
	if err := s.run(ctx, resetPhases(confirm)); err != nil {
		return nil, err
	}
	for i := range result.Nodes {
		result.Nodes[i].Status, result.Nodes[i].Ready = NodeAbsent, false
	}
	forgotten, err := s.removeKubeconfig()
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: errors.Join(errors.New("the cluster is gone, but its context is still in a kubeconfig"), err)}
	}
	result.Changed = s.cluster.Changed.Load() || forgotten
	return result, nil
}
