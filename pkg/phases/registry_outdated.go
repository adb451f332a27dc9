package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// mayHoldOutdated goes by the facts and the record, so that no node is asked until a tag has moved.
func mayHoldOutdated(state *run.Cluster, member *run.Member) bool {
	if deliveryOf(state.File) == preloaded || !member.Started() || !member.Facts.ImagesListed {
		return false
	}
	served, pinned := state.Record.Served, member.Facts.Images
	return len(registry.Outdated(served, pinned, pinned)) > 0 || slices.ContainsFunc(served, func(s records.ServedImage) bool { return len(s.Replaced) > 0 })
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
