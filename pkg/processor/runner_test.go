package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

func TestNodesWalkAtTheirOwnPaceAndWaitOnlyWhereAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 2).started()
		gates := map[string]chan struct{}{master: make(chan struct{}), worker2: make(chan struct{})}
		gated := func(node string) action {
			return func(_ context.Context, task *phases.Task) error {
				if task.Host().Name == node {
					<-gates[node]
				}
				return nil
			}
		}
		result := make(chan error)
		go func() {
			result <- b.run(t.Context(),
				phase("Boot", phases.EveryNode, gated(worker2)), phase("Init", masters, gated(master)),
				phase("Join", workers, succeed, "Init"), phase("Whole", nil, succeed))
		}()

		synctest.Wait()
		b.wantStory(master, "Boot started, Boot done, Init started")
		b.wantStory(worker1, "Boot started, Boot done, Join waiting")
		b.wantStory(worker2, "Boot started")

		close(gates[master])
		synctest.Wait()
		b.wantStory(worker1, "Boot started, Boot done, Join waiting, Join started, Join done")
		b.wantStory("", "")

		close(gates[worker2])
		check(t, <-result)
		b.wantStory("", "Whole started, Whole done")
	})
}

func TestConcurrencyIsBounded(t *testing.T) {
	for setting, want := range map[int]int32{3: 3, 0: defaultConcurrency, -1: defaultConcurrency} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, 39).started()
			b.opts.Concurrency = setting
			var entered atomic.Int32
			gate, result := make(chan struct{}), make(chan error)
			go func() {
				result <- b.run(t.Context(), phase("Boot", phases.EveryNode, func(context.Context, *phases.Task) error {
					entered.Add(1)
					<-gate
					return nil
				}))
			}()
			synctest.Wait()
			atOnce := entered.Load()
			close(gate)
			check(t, <-result)
			if atOnce != want || entered.Load() != 40 {
				t.Errorf("Concurrency %d: %d at once and %d in all", setting, atOnce, entered.Load())
			}
		})
	}
}

func TestAFailedWorkerDoesNotStopTheOthers(t *testing.T) {
	b, cause := newBench(t, 3).started(), errors.New("the disk is full")
	b.driver.errs = map[string]error{"demo-node-3": infradriver.ErrUnreachable}
	err := b.run(t.Context(), phase("Boot", phases.EveryNode, failOn(worker1, cause)), phase("Join", workers, succeed), phase("Whole", nil, succeed))

	for _, want := range []string{"Boot on demo-node-1: the disk is full", "Boot on demo-node-3: unreachable"} {
		if !errors.Is(err, cause) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
	b.wantStory(worker1, "Boot started, Boot failed")
	b.wantStory(worker2, "Boot started, Boot done, Join started, Join done")
	b.wantStory("demo-node-3", "Boot failed")
	b.wantStory("", "")
}

func TestAMasterThatWaitsForAFailedWorkerDoesNotStopTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 2).started()
		err := b.run(t.Context(),
			phase("Boot", workers, failOn(worker1, errors.New("the disk is full"))),
			phase("Count", masters, succeed, "Boot"),
			phase("Join", workers, func(ctx context.Context, _ *phases.Task) error {
				synctest.Wait()
				return ctx.Err()
			}))
		wantFailure(t, err, CodeFailed, "Boot", worker1, "the disk is full")
		b.wantStory(master, "Count waiting")
		b.wantStory(worker2, "Boot started, Boot done, Join started, Join done")
	})
}

func TestAFailedMasterEndsTheRunAndIsTheOnlyFailureTold(t *testing.T) {
	b := newBench(t, 2).started()
	err := b.run(t.Context(),
		phase("Boot", workers, func(ctx context.Context, _ *phases.Task) error {
			<-ctx.Done()
			return ctx.Err()
		}),
		phase("Init", masters, failOn(master, errors.New("etcd keeps exiting"))))
	if want := "Init on demo-master-1: etcd keeps exiting"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestCancellationIsToldOnceAndStartsNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 4).started()
		b.opts.Concurrency = 2
		ctx, cancel := context.WithCancelCause(t.Context())
		var entered atomic.Int32
		block := func(ctx context.Context, _ *phases.Task) error {
			entered.Add(1)
			<-ctx.Done()
			return fmt.Errorf("read: %w", ctx.Err())
		}
		result := make(chan error)
		go func() {
			result <- b.run(ctx, phase("Boot", phases.EveryNode, block), phase("Join", workers, block, "Boot"))
		}()
		synctest.Wait()
		cancel(errors.New("interrupted"))

		failure, _ := errors.AsType[*Error](<-result)
		if failure == nil || failure.Code != CodeFailed || failure.Err.Error() != "interrupted" || entered.Load() != 2 {
			t.Errorf("got %v, after %d calls of Do", failure, entered.Load())
		}
		if b.driver.node.holds.Load() != 0 {
			t.Error("the master is still locked")
		}
	})
}

func TestLosingTheLockCancelsTheRun(t *testing.T) {
	b := newBench(t, 1).started()
	err := b.run(t.Context(), phase("Join", workers, func(ctx context.Context, _ *phases.Task) error {
		close(b.driver.node.crash)
		<-ctx.Done()
		return ctx.Err()
	}))
	wantFailure(t, err, CodeFailed, "Join", worker1, "lock on demo-master-1 was lost")
}

func TestCodesSayWhetherAnythingChanged(t *testing.T) {
	cause := errors.New("no")
	change := phase("Change", nil, func(_ context.Context, task *phases.Task) error {
		task.Step("change")
		return nil
	})
	refuse := func(err error) phases.Phase { return phase("Judge", nil, failOn("", err)) }
	for name, test := range map[string]struct {
		pipeline          []phases.Phase
		code              Code
		phase, node, text string
	}{
		"before any change": {[]phases.Phase{refuse(cause), change}, CodeRefused, "Judge", "", "Judge: no"},
		"after a change":    {[]phases.Phase{change, refuse(cause)}, CodeFailed, "Judge", "", "Judge: no"},
		"the file's fault":  {[]phases.Phase{refuse(run.Invalid{Err: cause})}, CodeInvalid, "Judge", "", "Judge: no"},
		"a node's problem":  {[]phases.Phase{refuse(run.Problems{{Node: worker1, Message: "no"}})}, CodeRefused, "Judge", worker1, "Judge: demo-node-1: no"},
		"on a node":         {[]phases.Phase{phase("Join", workers, failOn(worker1, cause))}, CodeFailed, "Join", worker1, "Join on demo-node-1: no"},
		"a repeated name":   {[]phases.Phase{change, change}, CodeInvalid, "", "", "a name of its own"},
		"no Left":           {[]phases.Phase{{Name: "Blind"}}, CodeInvalid, "", "", "a Left function"},
		"a later wait":      {[]phases.Phase{phase("A", workers, succeed, "Change"), change}, CodeInvalid, "", "", "does not come before it"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, newBench(t, 1).started().run(t.Context(), test.pipeline...), test.code, test.phase, test.node, test.text)
		})
	}
}

func TestEventsFollowTheWork(t *testing.T) {
	b := newBench(t, 1).started()
	settled := phase("Settled", workers, failOn(worker1, errors.New("Do was called")))
	settled.Left = func(context.Context, *phases.Task) ([]string, error) { return nil, nil }
	check(t, b.run(t.Context(), settled, phase("Join", workers, func(_ context.Context, task *phases.Task) error {
		task.Step("join")
		task.Warn("slow disk")
		return nil
	})))
	b.wantStory(worker1, "Settled skipped, Join started, Join step, Join warning, Join done")
	if b.events[0].Time.IsZero() || !slices.IsSortedFunc(b.events, func(a, b Event) int { return a.Time.Compare(b.Time) }) {
		t.Errorf("times are out of order: %v", b.events)
	}
}

func TestAPhaseThatOnlyFollowsAnotherOutlivesItsFailure(t *testing.T) {
	b := newBench(t, 1).started()
	fail := func(context.Context, *phases.Task) error { return errors.New("broken") }
	perNode, whole := phase("Guest", masters, succeed), phase("Remove", nil, succeed)
	perNode.Follows, whole.Follows = []string{"Join"}, []string{"Join"}
	err := b.run(t.Context(), phase("Join", workers, fail), perNode, phase("After", masters, succeed, "Join"), whole, phase("Last", nil, succeed))
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Phase != "Join" {
		t.Errorf("got %v", err)
	}
	b.wantStory(master, "Guest waiting, Guest started, Guest done, After waiting")
	b.wantStory("", "Remove started, Remove done")
}
