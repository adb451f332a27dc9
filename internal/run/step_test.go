package run

import (
	"context"
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/state/plan"
)

func TestStepsAreAskedAgainInTheirTurn(t *testing.T) {
	var done []string
	step := func(what string, kind plan.Kind, needed func() bool) Step {
		return Step{
			What: what, Kind: kind,
			Needed: func(context.Context, *Task) (bool, error) { return needed(), nil },
			Do:     func(context.Context, *Task) error { done = append(done, what); return nil },
		}
	}
	first, later := func() bool { return len(done) == 0 }, func() bool { return len(done) > 0 }
	look := Look(func(context.Context, *Task) (Steps, error) {
		return Steps{step("watch", plan.Wait, first), step("made needless", plan.Alter, first), step("made knowable", plan.Wait, later)}, nil
	})
	var state State
	if left, err := look.Left(t.Context(), NewTask(&state, nil, silent{}, LookingAhead, nil)); err != nil || !slices.Equal(left, []string{"made needless"}) {
		t.Errorf("looking ahead: %q, %v", left, err)
	}
	task := NewTask(&state, nil, silent{}, Doing, nil)
	left, err := look.Left(t.Context(), task)
	if want := []plan.Step{{What: "watch", Kind: plan.Wait}, {What: "made needless"}}; err != nil || !slices.Equal(task.Found(left), want) || len(done) > 0 {
		t.Errorf("left: %v, %v; done: %q", task.Found(left), err, done)
	}
	if err := look.Do(t.Context(), task); err != nil || !slices.Equal(done, []string{"watch", "made knowable"}) || state.Changed.Load() {
		t.Errorf("done: %q, %v; changed: %t", done, err, state.Changed.Load())
	}
	if task.Step("a write"); !state.Changed.Load() {
		t.Error("a step is no change")
	}
}
