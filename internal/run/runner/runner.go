// Package runner takes a cluster through a list of phases. It knows none of them by name.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/phases"
)

// Reporter tells what becomes of one phase on one node, or on the cluster.
type Reporter interface {
	run.Reporter
	Waiting(what string)
	Started()
	Done()
	Skipped()
	Failed(cause error)
}

// Failure is one phase that has failed, on a node or on the cluster as a whole.
type Failure struct {
	Phase, Node string
	Err         error
	// Changed says that the run had altered something by then.
	Changed bool
}

var (
	// errLeaderFailed ends the other nodes' work, none of which can finish without the leading master.
	errLeaderFailed = errors.New("the master failed")
	// errNodeFailed ends a phase whose failure on a node has been told.
	errNodeFailed = errors.New("a node has failed")
)

// Runner takes a cluster through one pipeline.
type Runner struct {
	State  *run.State
	Report func(phase, node string) Reporter
	// Concurrency bounds how many nodes are in one phase at once.
	Concurrency int
	// DryRun only asks each phase what it has left.
	DryRun bool

	// rest are the phases that have not begun. idle says that they have nothing to change, and so need not look again.
	rest []phases.Phase
	idle bool

	mutex    sync.Mutex
	left     []plan.Step
	failures []Failure
	stopped  map[*run.Member]bool
}

// Run returns the failures in the order in which they came. The error is for a pipeline that cannot be run.
func (r *Runner) Run(ctx context.Context, pipeline []phases.Phase) ([]Failure, error) {
	if err := check(pipeline); err != nil {
		return nil, err
	}
	pipeline, r.stopped = withHooks(pipeline), map[*run.Member]bool{}
	if r.DryRun {
		// A dry run has nothing to write with.
		for i := range pipeline {
			pipeline[i].Do = nil
		}
	}
	r.rest = pipeline
	for goesOn := true; goesOn && len(r.rest) > 0; {
		// Phases for nodes that follow each other are walked together.
		length := slices.IndexFunc(r.rest, func(p phases.Phase) bool { return p.Nodes == nil })
		if length < 0 {
			length = len(r.rest)
		}
		next := r.rest[:max(length, 1)]
		switch r.rest = r.rest[len(next):]; {
		case length == 0 && r.hasFailures() && next[0].Start != phases.AfterAll:
			goesOn = !next[0].Gate
		case length == 0:
			goesOn = r.attempt(ctx, next[0], nil)
		case r.State.Plan == nil:
			return nil, fmt.Errorf("phase %s is for nodes, so it must come after Preflight", next[0].Name)
		default:
			goesOn = r.walk(ctx, next)
		}
	}
	r.sort(r.left, pipeline)
	return r.failures, nil
}

// Left returns what each phase had left in its turn, by phase and then by node.
func (r *Runner) Left() []plan.Step { return r.left }

func check(pipeline []phases.Phase) error {
	for i, phase := range pipeline {
		if phase.Name == "" || phase.Left == nil || slices.ContainsFunc(pipeline[:i], func(p phases.Phase) bool { return p.Name == phase.Name }) {
			return fmt.Errorf("phase %q needs a name of its own and a Left function", phase.Name)
		}
	}
	return nil
}

// Doing gives a phase the Left and the Do of a look.
func Doing(look run.Look, phase phases.Phase) phases.Phase {
	phase.Left = func(ctx context.Context, task *phases.Task) ([]string, error) {
		return look.Left(ctx, (*run.Task)(task))
	}
	phase.Do = func(ctx context.Context, task *phases.Task) error { return look.Do(ctx, (*run.Task)(task)) }
	return phase
}

func labelOf(member *run.Member) string {
	if member == nil {
		return ""
	}
	return member.Label()
}

func (r *Runner) task(phase string, member *run.Member, mode run.Mode) *run.Task {
	fanOut := func(ctx context.Context, members []*run.Member, look run.Look) ([]plan.Step, error) {
		return r.fanOut(ctx, Doing(look, phases.Phase{Name: phase, Always: true}), members, mode)
	}
	return run.NewTask(r.State, member, r.Report(phase, labelOf(member)), mode, fanOut)
}

// attempt runs one phase on one node, or on the cluster if member is nil. It reports success.
func (r *Runner) attempt(ctx context.Context, phase phases.Phase, member *run.Member) bool {
	report := r.Report(phase.Name, labelOf(member))
	err := r.perform(ctx, phase, member, report)
	cause := context.Cause(ctx)
	if err == nil || errors.Is(err, errNodeFailed) || errors.Is(cause, errLeaderFailed) {
		return err == nil
	} else if cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	report.Failed(err)
	r.State.Failed.CompareAndSwap(nil, new(strings.TrimSuffix(phase.Name+" on "+labelOf(member), " on ")))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failures, r.stopped[member] = append(r.failures, Failure{phase.Name, labelOf(member), err, r.State.Changed.Load()}), true
	return false
}

func (r *Runner) perform(ctx context.Context, phase phases.Phase, member *run.Member, report Reporter) error {
	if err := context.Cause(ctx); err != nil {
		return err
	} else if member != nil && member.Err != nil {
		return member.Err
	}
	// Until there is a plan, looking is most of the work.
	started := r.State.Plan == nil
	if started {
		report.Started()
	}
	mode := run.Doing
	if r.DryRun {
		mode = run.DryRun
	}
	task := r.task(phase.Name, member, mode)
	var left []plan.Step
	var err error
	if !r.idle || phase.Always {
		if left, err = ask(ctx, phase, task); err != nil {
			return err
		}
	}
	shown := slices.DeleteFunc(slices.Clone(left), func(step plan.Step) bool { return step.What == "" })
	r.mutex.Lock()
	r.left = append(r.left, shown...)
	r.mutex.Unlock()
	if len(left) > 0 && phase.Do != nil {
		// A phase for the cluster that only gives the nodes tasks shows as theirs.
		if !started && (member != nil || len(shown) > 0) {
			report.Started()
			started = true
		}
		for _, step := range shown {
			report.Log("left to do: " + step.What)
		}
		if err := phase.Do(ctx, (*phases.Task)(task)); err != nil {
			return err
		}
	}
	if started || len(shown) > 0 {
		report.Done()
	} else if len(left) == 0 {
		report.Skipped()
	}
	return nil
}

// ask returns what a phase has left, with its name and its node.
func ask(ctx context.Context, phase phases.Phase, task *run.Task) ([]plan.Step, error) {
	answer, err := phase.Left(ctx, (*phases.Task)(task))
	if err != nil {
		return nil, err
	}
	left := slices.Clone(task.Found(answer))
	for i := range left {
		left[i].Phase, left[i].Node = phase.Name, cmp.Or(left[i].Node, labelOf(task.Member()))
	}
	return left, nil
}

// fanOut runs a part of a phase on some nodes, side by side.
func (r *Runner) fanOut(ctx context.Context, part phases.Phase, members []*run.Member, mode run.Mode) ([]plan.Step, error) {
	left := make([][]plan.Step, len(members))
	var group errgroup.Group
	group.SetLimit(r.Concurrency)
	for i, member := range members {
		group.Go(func() (err error) {
			switch {
			case mode == run.LookingAhead && member.Err == nil:
				left[i] = r.askAhead(ctx, part, member)
			case mode == run.DryRun && member.Err == nil:
				left[i], err = ask(ctx, part, r.task(part.Name, member, mode))
			case mode == run.Doing && (r.hasStopped(member) || !r.attempt(ctx, part, member)):
				err = errNodeFailed
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(left...), err
}

func (r *Runner) hasFailures() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.failures) > 0
}

func (r *Runner) hasStopped(member *run.Member) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.stopped[member]
}

// sort orders steps by phase and then by node, whichever was looked at first.
func (r *Runner) sort(steps []plan.Step, pipeline []phases.Phase) {
	phaseRank, nodeRank := map[string]int{}, map[string]int{}
	for i, phase := range pipeline {
		phaseRank[phase.Name] = i
	}
	for i, member := range r.State.Nodes {
		nodeRank[member.Label()] = i
	}
	slices.SortStableFunc(steps, func(a, b plan.Step) int {
		return cmp.Or(phaseRank[a.Phase]-phaseRank[b.Phase], nodeRank[a.Node]-nodeRank[b.Node])
	})
}
