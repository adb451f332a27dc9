package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/phases"
)

// errLeaderFailed ends the other nodes' work, none of which can finish without the leading master.
var errLeaderFailed = errors.New("the master failed")

// runner takes a cluster through a pipeline.
type runner struct {
	cluster *run.Cluster
	events  *emitter
	opts    Options

	mutex    sync.Mutex
	plan     []Work
	failures []*Error
}

// planOnly leaves the doing half out of each phase, so that a dry run has nothing to write with.
func planOnly(pipeline []phases.Phase) []phases.Phase {
	pipeline = slices.Clone(pipeline)
	for i := range pipeline {
		pipeline[i].Do = nil
	}
	return pipeline
}

func checkPipeline(pipeline []phases.Phase) error {
	var earlier []string
	for _, phase := range pipeline {
		if phase.Name == "" || phase.Left == nil || slices.Contains(earlier, phase.Name) {
			return fmt.Errorf("phase %q needs a name of its own and a Left function", phase.Name)
		}
		for _, name := range slices.Concat(phase.Waits, phase.Follows) {
			if !slices.Contains(earlier, name) {
				return fmt.Errorf("phase %s waits for %s, which does not come before it", phase.Name, name)
			}
		}
		earlier = append(earlier, phase.Name)
	}
	return nil
}

// run returns an *Error, or nil.
func (r *runner) run(ctx context.Context, pipeline []phases.Phase) error {
	if err := checkPipeline(pipeline); err != nil {
		return &Error{Code: CodeInvalid, Err: err}
	}
	for rest := pipeline; len(rest) > 0 && r.mayStart(rest[0]); {
		length := slices.IndexFunc(rest, func(p phases.Phase) bool { return p.Nodes == nil })
		if length < 0 {
			length = len(rest)
		}
		switch {
		case length == 0:
			r.attempt(ctx, rest[0], nil)
			length = 1
		case r.cluster.Members == nil:
			return &Error{Code: CodeInvalid, Err: fmt.Errorf("phase %s is for nodes, so it must come after Preflight", rest[0].Name)}
		default:
			r.walk(ctx, rest[:length])
		}
		rest = rest[length:]
	}
	r.sortPlan(pipeline)
	if len(r.failures) == 0 {
		return nil
	}
	first := r.failures[0]
	for _, later := range r.failures[1:] {
		// One cause that ended the work on many nodes is told once.
		if !errors.Is(first.Err, later.Err) {
			first.Err = errors.Join(first.Err, later)
		}
	}
	return first
}

// mayStart reports whether all failures so far are in phases that a phase for the whole cluster only follows.
func (r *runner) mayStart(phase phases.Phase) bool {
	return !slices.ContainsFunc(r.failures, func(failure *Error) bool {
		return phase.Nodes != nil || !slices.Contains(phase.Follows, failure.Phase)
	})
}

func (r *runner) task(phase string, member *run.Member) *phases.Task {
	at := reporter{emitter: r.events, phase: phase}
	if member != nil {
		at.node = member.Label()
	}
	return (*phases.Task)(run.NewTask(r.cluster, member, at, r.opts.Verbose))
}

// attempt runs one phase on one node, or on the cluster if member is nil. It reports success.
func (r *runner) attempt(ctx context.Context, phase phases.Phase, member *run.Member) bool {
	node := ""
	if member != nil {
		node = member.Label()
	}
	say := func(kind EventKind, message string) {
		r.events.emit(Event{Kind: kind, Phase: phase.Name, Node: node, Message: message})
	}
	outcome, err := r.perform(ctx, phase, member, say)
	if err == nil {
		say(outcome, "")
		return true
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, errLeaderFailed) {
		return false
	}
	if cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	say(EventFailed, err.Error())
	r.cluster.Failed.CompareAndSwap(nil, new(strings.TrimSuffix(phase.Name+" on "+node, " on ")))
	failure := &Error{Code: CodeFailed, Phase: phase.Name, Node: node, Err: err}
	if member == nil {
		if failure = refusal(ctx, phase.Name, err); r.cluster.Changed.Load() {
			failure.Code = CodeFailed
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failures = append(r.failures, failure)
	return false
}

func (r *runner) perform(ctx context.Context, phase phases.Phase, member *run.Member, say func(EventKind, string)) (EventKind, error) {
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	node, outcome := "", EventSkipped
	if member == nil {
		// For these, looking is most of the work.
		say(EventStarted, "")
		outcome = EventDone
	} else if node = member.Label(); member.Err != nil {
		return "", member.Err
	}
	task := r.task(phase.Name, member)
	left, err := phase.Left(ctx, task)
	if err != nil || len(left) == 0 {
		return outcome, err
	}
	r.mutex.Lock()
	for _, what := range left {
		r.plan = append(r.plan, Work{Phase: phase.Name, Node: node, What: what})
	}
	r.mutex.Unlock()
	if phase.Do == nil {
		return EventDone, nil
	}
	if member != nil {
		say(EventStarted, "")
	}
	say(EventDebug, "left to do: "+strings.Join(left, "; "))
	return EventDone, phase.Do(ctx, task)
}

// sortPlan orders the plan by phase and then by node, whichever was looked at first.
func (r *runner) sortPlan(pipeline []phases.Phase) {
	phaseRank, nodeRank := map[string]int{}, map[string]int{}
	for i, phase := range pipeline {
		phaseRank[phase.Name] = i
	}
	for i, member := range r.cluster.Members {
		nodeRank[member.Label()] = i
	}
	slices.SortStableFunc(r.plan, func(a, b Work) int {
		return cmp.Or(phaseRank[a.Phase]-phaseRank[b.Phase], nodeRank[a.Node]-nodeRank[b.Node])
	})
}
