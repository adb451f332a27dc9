package processor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// preflight finds that every machine which runs has joined.
func preflight(revised bool) phases.Phase {
	return phases.Phase{Name: preflightName, Left: func(ctx context.Context, task *phases.Task) ([]string, error) {
		_, err := open().Left(ctx, task)
		state := (*run.Task)(task).Cluster()
		for _, member := range state.Members {
			if member.Node != nil {
				member.Facts = &facts.Facts{Files: map[string]facts.File{install.KubeletConfig: {}}}
			}
		}
		state.Revised = revised
		return nil, err
	}}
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
	_, _ = b.apply(b.t.Context(), pipeline...) // there is no kubeconfig to write
	at := slices.IndexFunc(b.events, func(e Event) bool { return e.Kind == EventPlan })
	if at < 0 || slices.ContainsFunc(b.events[:at], func(e Event) bool { return e.Kind == EventStarted && e.Node != "" }) {
		b.t.Fatalf("the plan did not come first: %+v", b.events)
	}
	return b.events[at].Changes
}

func TestThePlanSumsUpEachNode(t *testing.T) {
	for revised, ofMaster := range map[bool]Action{false: ActionRepair, true: ActionUpdate} {
		b := newBench(t, 5).started()
		delete(b.driver.states, worker2)
		b.driver.errs = map[string]error{"demo-node-3": infradriver.ErrUnreachable}
		b.driver.states["demo-node-4"] = infradriver.Stopped
		var looks atomic.Int32
		got := b.announced(preflight(revised),
			finding("Boot", &looks, map[string][]string{master: {"write a file", "wait for it"}, worker2: {"install"}}),
			finding("UpgradeNodes", &looks, map[string][]string{worker1: {"upgrade Kubernetes"}}))
		const learn = "learn the new nodes' addresses"
		for _, want := range []Change{
			{ActionAdd, worker2, []string{"create the container", "install"}},
			{ActionUpgrade, worker1, []string{"upgrade Kubernetes", learn}},
			{ofMaster, master, []string{"write a file", learn}},
			{ActionSkip, "demo-node-3", []string{"leave it as it is, since it cannot be reached"}},
			{ActionRepair, "demo-node-4", []string{"start the container", "restore what it lacks"}},
		} {
			if !slices.ContainsFunc(got, func(c Change) bool { return cmp.Equal(c, want) }) {
				t.Errorf("the plan lacks %v: %v", want, got)
			}
		}
	}
}

func TestWithNothingToDoEachPhaseLooksOnce(t *testing.T) {
	b := newBench(t, 2).started()
	var looks, waits atomic.Int32
	verify := finding("Verify", &waits, map[string][]string{worker1: {"wait for the node"}})
	verify.Passive = true
	if plan := b.announced(preflight(false), finding("Boot", &looks, nil), verify); len(plan) > 0 || looks.Load() != 3 || waits.Load() != 3 {
		t.Errorf("%d and %d looks at three nodes, and the plan %v", looks.Load(), waits.Load(), plan)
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
	if diff := cmp.Diff(want, b.announced(preflight(false), boot, late)); diff != "" {
		t.Error(diff)
	}
	b.wantStory(worker1, "Boot started, Boot done, Late started, Late done")
}

func TestABareHostGetsOneLineForItsInstall(t *testing.T) {
	b := newBench(t, 1).started()
	var looks atomic.Int32
	plan := b.announced(preflight(false), finding("Bootstrap", &looks, map[string][]string{worker1: {"write 80 files", "import images"}}))
	if len(plan) != 1 || len(plan[0].Steps) != 1 || !strings.HasPrefix(plan[0].Steps[0], "install ") {
		t.Errorf("got %v", plan)
	}
}

func TestALookThatMissedTheAPIIsRepeated(t *testing.T) {
	b := newBench(t, 0).started()
	join := phase("Join", masters, succeed)
	join.Left = func(_ context.Context, task *phases.Task) ([]string, error) {
		if first := !(*run.Task)(task).Cluster().MissedAPI.Swap(true); first {
			return nil, nil
		}
		return []string{"write the Node"}, nil
	}
	b.announced(preflight(false), join)
	b.wantStory(master, "Join started, Join done")
}
