package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/registry"
	"github.com/slipway/slipway/internal/run"
)

// mayHoldOutdated goes by the facts and the record, so that no node is asked until a tag has moved.
func mayHoldOutdated(state *run.Cluster, member *run.Member) bool {
	if deliveryOf(state.File) == preloaded || !member.Started() || !member.Facts.ImagesListed {
		return false
	}
	served, pinned := state.Record.Served, member.Facts.Images
	return len(registry.Outdated(served, pinned, pinned)) > 0 || slices.ContainsFunc(served, func(s cluster.ServedImage) bool { return len(s.Replaced) > 0 })
}

// outdatedOn lists the images that keep a node from pulling what is now served under their names.
func outdatedOn(ctx context.Context, task *run.Task) ([]string, error) {
	state, member := task.Cluster(), task.Member()
	if !mayHoldOutdated(state, member) {
		return nil, nil
	}
	held, err := registry.ContainerdImages(ctx, task.Node())
	return registry.Outdated(state.Record.Served, held, member.Facts.Images), err
}
