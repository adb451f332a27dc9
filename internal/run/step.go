package run

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/state/plan"
)

// Step is one part of a phase.
type Step struct {
	// What is an instruction, for the plan and for the user to follow the run by. It is empty for a step that announces its own changes.
	What string
	Kind plan.Kind
	// Needed, if it is not nil, is asked for the plan, and again in the step's turn: the steps before it may have made the answer knowable.
	Needed func(context.Context, *Task) (bool, error)
	// Do is nil for a line of the plan whose work another step does.
	Do func(context.Context, *Task) error
	// Each, in the place of Do, gives the Nodes a task each, side by side. It fails if any of them does.
	Each  Look
	Nodes []*Member
}

// Steps are done in their order.
type Steps []Step

// Look finds a task's steps from the real state of things, and changes nothing in the cluster. Every built-in phase is one.
type Look func(context.Context, *Task) (Steps, error)

// Add adds a change that a look has shown to be needed.
func (s *Steps) Add(what string, do func(context.Context) error) {
	*s = append(*s, Step{What: what, Do: func(ctx context.Context, _ *Task) error { return do(ctx) }})
}

// Note adds lines to the plan.
func (s *Steps) Note(kind plan.Kind, lines ...string) {
	for _, what := range lines {
		*s = append(*s, Step{What: what, Kind: kind})
	}
}

// Implied marks the steps as those that the plan tells of in its own words.
func (s Steps) Implied() Steps {
	for i := range s {
		s[i].Kind = plan.Implied
	}
	return s
}

// On is the step that gives nodes a task each.
func On(look Look, nodes ...*Member) Step { return Step{Each: look, Nodes: nodes} }

// Concat is the look that finds the steps of all, in their order.
func Concat(looks ...Look) Look {
	return func(ctx context.Context, task *Task) (all Steps, _ error) {
		for _, look := range looks {
			steps, err := look(ctx, task)
			if all = append(all, steps...); err != nil {
				return nil, err
			}
		}
		return all, nil
	}
}

// IfAPIAnswers returns a test that asks the API. While there is none, the step counts as needed,
// except in the plan for a node of a cluster that has served before: that would be a guess.
func IfAPIAnswers(needed func(context.Context, *Task) (bool, error)) func(context.Context, *Task) (bool, error) {
	return func(ctx context.Context, task *Task) (bool, error) {
		if !task.APIAnswers(ctx) {
			return !task.Planning() || task.member == nil || !task.member.Started() || !task.state.Leader.Established(), nil
		}
		return needed(ctx, task)
	}
}

// Left is a phase's Left. It keeps the steps in the task, for Do and for Found.
func (look Look) Left(ctx context.Context, task *Task) (_ []string, err error) {
	if task.steps, err = look(ctx, task); err != nil {
		return nil, err
	}
	task.left = nil
	for _, step := range task.steps {
		left, err := step.left(ctx, task)
		if task.left = append(task.left, left...); err != nil {
			return nil, err
		}
	}
	return wording(task.left), nil
}

func (s Step) left(ctx context.Context, task *Task) ([]plan.Step, error) {
	if s.Kind == plan.Wait && task.mode == LookingAhead {
		return nil, nil
	} else if s.Each != nil && task.Planning() {
		return task.fanOut(ctx, s.Nodes, s.Each)
	} else if needed, err := s.needed(ctx, task); err != nil || !needed {
		return nil, err
	}
	return []plan.Step{{What: s.What, Kind: s.Kind}}, nil
}

func (s Step) needed(ctx context.Context, task *Task) (bool, error) {
	if s.Needed == nil {
		return true, nil
	}
	return s.Needed(ctx, task)
}

func wording(steps []plan.Step) (lines []string) {
	for _, step := range steps {
		if step.What != "" {
			lines = append(lines, step.What)
		}
	}
	return lines
}

// Found returns what a phase's Left has answered as steps. Those of a Look have their own kinds.
func (t *Task) Found(left []string) (steps []plan.Step) {
	if slices.Equal(left, wording(t.left)) {
		return t.left
	}
	for _, what := range left {
		steps = append(steps, plan.Step{What: what})
	}
	return steps
}

// Do is a phase's Do: it does the steps that Left has found.
func (look Look) Do(ctx context.Context, task *Task) (err error) {
	if task.steps == nil {
		if task.steps, err = look(ctx, task); err != nil {
			return err
		}
	}
	return task.steps.Do(ctx, task)
}

// Do announces and does each step that is needed.
func (s Steps) Do(ctx context.Context, task *Task) error {
	for _, step := range s {
		if needed, err := step.needed(ctx, task); err != nil {
			return err
		} else if !needed {
			continue
		}
		if err := step.do(ctx, task); err != nil {
			return err
		}
	}
	return nil
}

func (s Step) do(ctx context.Context, task *Task) error {
	switch {
	case s.Each != nil:
		_, err := task.fanOut(ctx, s.Nodes, s.Each)
		return err
	case s.Do == nil:
		return nil
	case s.What == "":
	case s.Kind == plan.Wait:
		task.Await(s.What)
	default:
		task.Step(s.What)
	}
	return s.Do(ctx, task)
}
