package processor

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/run/runner"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/phases"
)

// showing stands in for Preflight's first step.
func showing() phases.Phase {
	return phase("Show", nil, func(ctx context.Context, task *phases.Task) error {
		return (*run.Task)(task).State().Operator.ShowPlan(ctx)
	})
}

// finding is a phase that has something left on the nodes in left, and counts its looks.
func finding(name string, looks *atomic.Int32, left map[string][]string) phases.Phase {
	return phases.Phase{Name: name, Nodes: phases.EveryNode, Do: succeed, Left: func(_ context.Context, task *phases.Task) ([]string, error) {
		looks.Add(1)
		return left[task.Host().Name], nil
	}}
}

// announced runs a pipeline to its end, and returns the plan that came before any work on a node.
func (b *bench) announced(pipeline ...phases.Phase) []Change {
	b.t.Helper()
	_, _ = b.apply(b.t.Context(), append([]phases.Phase{open(), showing()}, pipeline...)...) // there is no kubeconfig to write
	at := slices.IndexFunc(b.events, func(e Event) bool { return e.Kind == EventPlan })
	if at < 0 || slices.ContainsFunc(b.events[:at], func(e Event) bool { return e.Kind == EventStarted && e.Node != "" }) {
		b.t.Fatalf("the plan did not come first: %+v", b.events)
	}
	return b.events[at].Changes
}

func TestWithNothingToDoEachPhaseLooksOnce(t *testing.T) {
	b := newBench(t, 2).started()
	var looks, waits atomic.Int32
	verify := runner.Doing(func(context.Context, *run.Task) (run.Steps, error) {
		return run.Steps{{What: "see the node", Kind: plan.Wait, Needed: func(context.Context, *run.Task) (bool, error) { return waits.Add(1) > 0, nil }}}, nil
	}, phases.Phase{Name: "Verify", Nodes: phases.EveryNode, Always: true})
	if shown := b.announced(finding("Boot", &looks, nil), verify); len(shown) > 0 || looks.Load() != 3 || waits.Load() != 6 { // a wait is asked again in its turn
		t.Errorf("%d and %d looks at three nodes, and the plan %v", looks.Load(), waits.Load(), shown)
	}
	b.wantStory(worker1, "Boot skipped, Verify started, Verify done")
}

func TestAPhaseThatCannotLookAheadStillRuns(t *testing.T) {
	b := newBench(t, 1).started()
	var booted atomic.Bool
	boot := phase("Boot", workers, func(context.Context, *phases.Task) error { booted.Store(true); return nil })
	late := phase("Late", workers, succeed)
	late.Left = func(context.Context, *phases.Task) ([]string, error) {
		if !booted.Load() {
			return nil, errors.New("too early")
		}
		return []string{"finish"}, nil
	}
	want := []Change{{ActionRepair, worker1, []string{"do Boot", "do what Late finds when its turn comes"}}}
	if got := b.announced(boot, late); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	b.wantStory(worker1, "Boot started, Boot done, Late started, Late done")
}

func TestALookThatMissedTheAPIIsRepeated(t *testing.T) {
	b := newBench(t, 0).started()
	join := phase("Join", masters, succeed)
	join.Left = func(_ context.Context, task *phases.Task) ([]string, error) {
		if first := !(*run.Task)(task).State().MissedAPI.Swap(true); first {
			return nil, nil
		}
		return []string{"write the Node"}, nil
	}
	b.announced(join)
	b.wantStory(master, "Join started, Join done")
}
