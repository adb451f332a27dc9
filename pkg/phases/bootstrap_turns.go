package phases

import (
	"context"
	"time"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// awaitCores orders the work of nodes that are containers, and more than their machine has cores.
// Those that the cluster needs first go first, so that its waits pass while the rest are at work.
func awaitCores(ctx context.Context, task *run.Task, plan *install.Plan) (end func(), err error) {
	state, member := task.Cluster(), task.Member()
	nodes, cores := int64(len(state.Members)), member.Facts.Capacity.MilliCPUs/1000
	// All arrive at about once, so a short lag puts them in order.
	const lag = 200 * time.Millisecond
	behind, atOnce := time.Duration(0), int64(1)
	switch large := plan.IsLarge(); {
	case !member.Facts.SharedKernel || nodes <= cores:
		return func() {}, nil
	case member.Started() && member != state.Leader && !large:
		atOnce = cores // most often a route to a new node, which should not have to queue behind these
	case member.Started() || !large:
		return func() {}, nil
	case member == state.Leader:
	case member.Host.IsMaster():
		behind = lag
	default:
		behind, atOnce = 2*lag, cores // any more would starve the control plane
	}
	if behind > 0 {
		task.Await("wait for a turn on this machine's cores")
	}
	if err := pause(ctx, behind); err != nil {
		return nil, err
	}
	return state.Cores.Take(ctx, atOnce)
}
