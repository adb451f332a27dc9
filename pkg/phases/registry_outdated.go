package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/registry"
	"github.com/slipway/slipway/internal/run"
)

// retagged lists the tags to which this run gives another image.
func retagged(state *run.Cluster) []cluster.ServedImage {
	if state.Leader.Facts == nil {
		return nil
	}
	previous, err := cluster.DecodeRecord(state.Leader.Facts.Contents[install.RecordPath])
	if err != nil { // a new cluster has none, and Preflight has refused a damaged one
		return nil
	}
	return registry.Retagged(previous.Served, state.Record.Served)
}

// mayHoldOutdated goes by the facts, so that a run which moves no tag asks no node anything.
func mayHoldOutdated(state *run.Cluster, member *run.Member) bool {
	return deliveryOf(state.File) != preloaded && member.Started() && member.Facts.ImagesListed &&
		len(registry.Outdated(state.Record.Served, member.Facts.Images))+len(retagged(state)) > 0
}

// outdatedOn lists the images that keep a node from pulling what is now served under their names:
// those that load-image has pinned, and any whose tag has just moved.
func outdatedOn(ctx context.Context, task *run.Task) ([]string, error) {
	state, member := task.Cluster(), task.Member()
	if !mayHoldOutdated(state, member) {
		return nil, nil
	}
	held, err := registry.ContainerdImages(ctx, task.Node())
	moved := registry.Outdated(retagged(state), held)
	return slices.DeleteFunc(registry.Outdated(state.Record.Served, held), func(name string) bool {
		return member.Facts.Images[name] == "" && !slices.Contains(moved, name)
	}), err
}
