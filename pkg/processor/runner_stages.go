package processor

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/phases"
)

// stage is a phase in progress on its nodes.
type stage struct {
	phases.Phase
	nodes map[*run.Member]bool
	turns turns
	slots *semaphore.Weighted
	// ended counts down the nodes; failed is set before a node that did not succeed does so.
	ended  sync.WaitGroup
	failed chan struct{}
	fail   func()
}

// walk lets each node go through per-node phases at its own pace.
func (r *runner) walk(ctx context.Context, pipeline []phases.Phase) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stages := make([]*stage, len(pipeline))
	for i, phase := range pipeline {
		failed := make(chan struct{})
		stages[i] = &stage{
			Phase: phase, nodes: map[*run.Member]bool{}, failed: failed, fail: sync.OnceFunc(func() { close(failed) }),
			slots: semaphore.NewWeighted(int64(r.opts.concurrency())),
		}
		for _, member := range r.cluster.Members {
			if !member.Skipped && phase.Nodes(r.task(phase.Name, member)) {
				stages[i].nodes[member] = true
				stages[i].ended.Add(1)
				if phase.Turn != nil {
					stages[i].turns.add(member, phase.Turn(r.task(phase.Name, member)))
				}
			}
		}
	}
	var nodes sync.WaitGroup
	for _, member := range r.cluster.Members {
		nodes.Go(func() {
			going := true
			for _, stage := range stages {
				if !stage.nodes[member] {
					continue
				}
				if going = going && r.await(stage, stages, member) && r.awaitTurn(stage, member); going {
					if going = r.enter(ctx, stage, member); !going && member == r.cluster.Leader {
						cancel(errLeaderFailed)
					}
				}
				if !going {
					stage.fail()
				}
				stage.turns.end(member, going)
				stage.ended.Done()
			}
		})
	}
	nodes.Wait()
}

// await waits for what the stage needs, and reports whether all of that ended well.
func (r *runner) await(current *stage, stages []*stage, member *run.Member) bool {
	for _, awaited := range stages {
		needed := slices.Contains(current.Waits, awaited.Name)
		if len(awaited.nodes) == 0 || (!needed && !slices.Contains(current.Follows, awaited.Name)) {
			continue
		}
		if !awaited.nodes[member] && !current.follows(stages, awaited, member) {
			r.events.emit(Event{Kind: EventWaiting, Phase: current.Name, Node: member.Label(), Message: awaited.Name})
		}
		awaited.ended.Wait()
		select {
		case <-awaited.failed:
			if needed {
				return false
			}
		default:
		}
	}
	return true
}

// enter does the stage on one node when there is room. It reports success.
func (r *runner) enter(ctx context.Context, current *stage, member *run.Member) bool {
	// The wait is bounded by the nodes that hold the slots, which do heed ctx.
	_ = current.slots.Acquire(context.WithoutCancel(ctx), 1)
	defer current.slots.Release(1)
	return r.attempt(ctx, current.Phase, member)
}

// follows reports whether the node has waited for awaited in an earlier stage already.
func (s *stage) follows(stages []*stage, awaited *stage, member *run.Member) bool {
	return slices.ContainsFunc(stages[:slices.Index(stages, s)], func(earlier *stage) bool {
		return earlier.nodes[member] && slices.Contains(earlier.Waits, awaited.Name)
	})
}
