package bootstrap

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// awaitCores orders the work of nodes that are containers, and more than their machine has cores.
// Those that the cluster needs first go first, so that its waits pass while the rest are at work.
func awaitCores(ctx context.Context, task *run.Task, installation *install.Plan) (end func(), err error) {
	state, member := task.State(), task.Member()
	nodes, cores := int64(len(state.Members())), member.Facts.Capacity.MilliCPUs/1000
	// All arrive at about once, so a short lag puts them in order.
	const lag = 200 * time.Millisecond
	var behind time.Duration
	afterMasters := false
	switch large := installation.IsLarge(); {
	case !member.Facts.SharedKernel || nodes <= cores:
		return func() {}, nil
	case member.Started() && member != state.Leader && !large:
		// Most often a route to a new node, which should not have to queue behind these.
	case member.Started() || !large:
		return func() {}, nil
	case member == state.Leader:
	case member.Host.IsMaster():
		behind = lag
	default:
		// Several masters take long to join, and leave the cores idle meanwhile.
		behind, afterMasters = 2*lag, len(state.Those(func(m *run.Member) bool { return m.Host.IsMaster() && m.Intent == plan.Add })) > 1
	}
	if behind > 0 {
		task.Await("wait for a turn on this machine's cores")
	}
	if err := run.Pause(ctx, behind); err != nil {
		return nil, err
	}
	if afterMasters {
		if end, err = run.Shared[turns](task).take(ctx, 1); err != nil {
			return nil, err
		}
		end()
	}
	// An installation keeps about one core busy. Any more at once would starve the control plane.
	return run.Shared[turns](task).take(ctx, cores)
}

// turns lets tasks go in the order in which they ask, a few at a time. The zero value works.
type turns struct {
	once sync.Once
	room *semaphore.Weighted
}

// take waits for a turn as one of at most atOnce, and returns the function that ends it.
func (t *turns) take(ctx context.Context, atOnce int64) (end func(), err error) {
	const all = math.MaxInt32
	t.once.Do(func() { t.room = semaphore.NewWeighted(all) })
	share := all / max(atOnce, 1)
	if t.room.Acquire(ctx, share) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { t.room.Release(share) }, nil
}
