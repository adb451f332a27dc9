package processor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway/slipway/internal/operations/restore"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/run/runner"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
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
				phase("Boot", phases.EveryNode, gated(worker2)), gate(phase("Init", masters, gated(master))),
				phase("Join", workers, succeed), phase("Whole", nil, succeed))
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
			release, result := make(chan struct{}), make(chan error)
			go func() {
				result <- b.run(t.Context(), phase("Boot", phases.EveryNode, func(context.Context, *phases.Task) error {
					entered.Add(1)
					<-release
					return nil
				}))
			}()
			synctest.Wait()
			atOnce := entered.Load()
			close(release)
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
			phase("Boot", workers, func(ctx context.Context, task *phases.Task) error {
				time.Sleep(time.Second)
				return failOn(worker1, errors.New("the disk is full"))(ctx, task)
			}),
			starting(phases.AfterSuccess, phase("Count", masters, succeed)),
			phase("Join", workers, func(ctx context.Context, _ *phases.Task) error {
				time.Sleep(time.Second)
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
			result <- b.run(ctx, phase("Boot", phases.EveryNode, block), phase("Join", workers, block))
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
	refuse := func(err error) phases.Phase { return phase("Refuse", nil, failOn("", err)) }
	for name, test := range map[string]struct {
		pipeline          []phases.Phase
		code              Code
		phase, node, text string
	}{
		"before any change": {[]phases.Phase{refuse(cause), change}, CodeRefused, "Refuse", "", "Refuse: no"},
		"after a change":    {[]phases.Phase{change, refuse(cause)}, CodeFailed, "Refuse", "", "Refuse: no"},
		"the file's fault":  {[]phases.Phase{refuse(problem.Invalid{Err: cause})}, CodeInvalid, "Refuse", "", "Refuse: no"},
		"a node's problem":  {[]phases.Phase{refuse(problem.List{{Node: worker1, Message: "no"}})}, CodeRefused, "Refuse", worker1, "Refuse: demo-node-1: no"},
		"on a node":         {[]phases.Phase{phase("Join", workers, failOn(worker1, cause))}, CodeFailed, "Join", worker1, "Join on demo-node-1: no"},
		"a repeated name":   {[]phases.Phase{change, change}, CodeInvalid, "", "", "a name of its own"},
		"no Left":           {[]phases.Phase{{Name: "Blind"}}, CodeInvalid, "", "", "a Left function"},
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

func TestAnAddedPhaseDoesNotChangeWhatAFailureStops(t *testing.T) {
	builtIn := []phases.Phase{
		phase("Join", workers, failOn(worker1, errors.New("broken"))),
		starting(phases.AfterAll, phase("Guest", masters, succeed)),
		starting(phases.AfterSuccess, phase("Celebrate", masters, succeed)),
		starting(phases.AfterAll, phase("Remove", nil, succeed)),
	}
	for _, added := range []phases.Phase{phase("Mine", nil, succeed), phase("Mine", phases.EveryNode, succeed)} {
		for at := range len(builtIn) + 1 {
			b := newBench(t, 1).started()
			wantFailure(t, b.run(t.Context(), slices.Insert(slices.Clone(builtIn), at, added)...), CodeFailed, "Join", worker1, "broken")
			if story := b.story(master) + b.story(""); !strings.Contains(story, "Guest done") || strings.Contains(story, "Celebrate started") || !strings.Contains(story, "Remove done") {
				t.Errorf("with one more phase at %d: %s", at, story)
			}
			if at > 0 && strings.Contains(b.story(worker1)+b.story(""), "Mine") {
				t.Errorf("the added phase at %d has run on what had failed", at)
			}
		}
	}
}

func TestNothingPassesAGateThatHasFailedOrWasPassedOver(t *testing.T) {
	broken, later := phase("Boot", workers, failOn(worker1, errors.New("broken"))), starting(phases.AfterAll, phase("Later", nil, succeed))
	for name, pipeline := range map[string][]phases.Phase{
		"failed":                  {gate(broken)},
		"not reached":             {broken, gate(phase("Prepare", workers, succeed))},
		"passed over":             {broken, gate(starting(phases.AfterSuccess, phase("Mark", masters, succeed)))},
		"passed over, as a whole": {broken, gate(phase("Mark", nil, succeed))},
	} {
		b := newBench(t, 2).started()
		wantFailure(t, b.run(t.Context(), append(pipeline, phase("Next", phases.EveryNode, succeed), later)...), CodeFailed, "Boot", worker1, "broken")
		if story := b.story(master) + b.story(worker2) + b.story(""); regexp.MustCompile("(Mark|Next|Later) started").MatchString(story) {
			t.Errorf("%s: %s", name, story)
		}
	}
}

func TestTurnsStopAtAFailure(t *testing.T) {
	b := newBench(t, 3).started()
	turn := func(context.Context, *run.Task) (run.Steps, error) {
		return run.Steps{{What: "change", Do: func(ctx context.Context, task *run.Task) error {
			return failOn(worker1, errors.New("unwell"))(ctx, (*phases.Task)(task))
		}}}, nil
	}
	turns := runner.Doing(func(_ context.Context, task *run.Task) (run.Steps, error) {
		nodes := task.State().Nodes
		return run.Steps{run.On(turn, nodes[3]), run.On(turn, nodes[0], nodes[1]), run.On(turn, nodes[2])}, nil
	}, phases.Phase{Name: "Upgrade"})
	err := b.run(t.Context(), turns, phase("Next", phases.EveryNode, succeed))
	if want := "Upgrade on demo-node-1: unwell"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	b.wantStory("demo-node-3", "Upgrade started, Upgrade step, Upgrade done")
	b.wantStory(master, "Upgrade started, Upgrade step, Upgrade done")
	b.wantStory(worker2, "")
	b.wantStory("", "")
}

func TestHooksRunAroundTheirPhase(t *testing.T) {
	b := newBench(t, 1).started()
	assign := phase("Assign", nil, func(_ context.Context, task *phases.Task) error {
		for _, action := range []clusterfile.Action{clusterfile.PostInitHost, clusterfile.PreInitHost, clusterfile.PreReset} {
			worker := (*run.Task)(task).State().Nodes[1]
			worker.Hooks = append(worker.Hooks, plan.Hook{PendingHook: records.PendingHook{Action: action}})
		}
		return nil
	})
	boot := phase("Boot", workers, succeed)
	boot.PreHooks, boot.PostHooks = []clusterfile.Action{clusterfile.PreInstall, clusterfile.PreInitHost}, []clusterfile.Action{clusterfile.PostInitHost}
	check(t, b.run(t.Context(), assign, boot))
	b.wantStory(worker1, "pre-init-host started, pre-init-host step, pre-init-host done, Boot started, Boot done, post-init-host started, post-init-host step, post-init-host done")
}

func TestARestoreClearsNothingUntilEveryNewNodeIsInstalledAndEveryMasterMarked(t *testing.T) {
	for _, failing := range []string{"", "Install", "Mark"} {
		b := newBench(t, 1).started()
		pipeline := restorePhases(&restore.Restoration{})[3:]
		for i, each := range pipeline {
			pipeline[i].Left, pipeline[i].Do = phase(each.Name, nil, nil).Left, succeed
			if each.Nodes != nil {
				pipeline[i].Nodes = phases.EveryNode
			}
			if each.Name == failing {
				pipeline[i].Do = failOn(worker1, errors.New("no"))
			}
		}
		err := b.run(t.Context(), pipeline...)
		if story := b.story(master); strings.Contains(story, "Clear started") != (err == nil) || strings.Contains(story, "Bootstrap started") != (failing == "") {
			t.Errorf("when %q fails: %s", failing, story)
		}
	}
}
