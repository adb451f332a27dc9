package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/phases"
)

// stage is a phase in progress on its nodes.
type stage struct {
	phases.Phase
	nodes map[*run.Member]bool
	slots *semaphore.Weighted
	// pending counts the nodes that have neither ended the stage nor been stopped before it. The last closes ended.
	pending atomic.Int32
	ended   chan struct{}
	// failed says that a node has failed in it, or has not got to it.
	failed atomic.Bool
}

// walk lets each node go through phases for nodes at its own pace. It reports whether the run goes on.
func (r *Runner) walk(ctx context.Context, pipeline []phases.Phase) bool {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	members := slices.DeleteFunc(r.State.Members(), func(m *run.Member) bool { return m.Intent == plan.Skip })
	var stages []*stage
	for _, phase := range pipeline {
		next := &stage{Phase: phase, nodes: map[*run.Member]bool{}, slots: semaphore.NewWeighted(int64(r.Concurrency)), ended: make(chan struct{})}
		for _, member := range members {
			if r.concerns(phase, member) {
				next.nodes[member] = true
			}
		}
		if next.pending.Store(int32(len(next.nodes))); len(next.nodes) > 0 {
			stages = append(stages, next)
		}
	}
	var nodes sync.WaitGroup
	for _, member := range members {
		nodes.Go(func() {
			for i, current := range stages {
				if !current.nodes[member] {
					continue
				}
				entered := !r.hasStopped(member) && r.await(current, stages[:i], member)
				if !entered || !r.enter(ctx, current, member) {
					current.failed.Store(true)
					if entered && member == r.State.Leader {
						cancel(errLeaderFailed)
					}
				}
				if current.pending.Add(-1) == 0 {
					close(current.ended)
				}
			}
		})
	}
	nodes.Wait()
	// A cancelled run goes on to its next phase, which fails for that reason: to stop here would look like success.
	return !errors.Is(context.Cause(ctx), errLeaderFailed) && !slices.ContainsFunc(stages, func(s *stage) bool { return s.Gate && s.failed.Load() })
}

func (r *Runner) concerns(phase phases.Phase, member *run.Member) bool {
	return phase.Nodes((*phases.Task)(r.task(phase.Name, member, run.LookingAhead)))
}

// await waits for the earlier stages that current needs, and reports whether the node may enter it.
func (r *Runner) await(current *stage, earlier []*stage, member *run.Member) bool {
	for _, other := range earlier {
		if !other.Gate && current.Start == phases.AtOwnPace {
			continue
		}
		select {
		case <-other.ended:
		default:
			r.Report(current.Name, member.Label()).Waiting(other.Name)
			<-other.ended
		}
		if other.Gate && other.failed.Load() {
			return false
		}
	}
	return current.Start != phases.AfterSuccess || !r.hasFailures()
}

// enter does the stage on one node when there is room. It reports success.
func (r *Runner) enter(ctx context.Context, current *stage, member *run.Member) bool {
	// The wait is bounded by the nodes that hold the slots, which do heed ctx.
	_ = current.slots.Acquire(context.WithoutCancel(ctx), 1)
	defer current.slots.Release(1)
	return r.attempt(ctx, current.Phase, member)
}
