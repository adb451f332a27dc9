package processor

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway/slipway/internal/run/runner"
	"github.com/slipway/slipway/internal/state/problem"
)

// Code says how far a failed run got. The values are the exit codes of the slipway command.
type Code int

// The values of Code.
const (
	// CodeFailed is a run that stopped on the way. Running it again goes on from there.
	CodeFailed Code = 1
	// CodeInvalid is a Clusterfile or a request that cannot work. Nothing was changed.
	CodeInvalid Code = 2
	// CodeRefused is a run that the state of things does not allow. Nothing was changed.
	CodeRefused Code = 3
)

// Error is what the functions of this package fail with.
type Error struct {
	Code Code
	// Phase and Node say where the first failure happened. Either may be empty.
	Phase, Node string
	// Err is the cause, followed by any later failures.
	Err error
}

func (e *Error) Error() string {
	var problems problem.List
	switch {
	case e.Phase == "":
		return e.Err.Error()
	case e.Node == "" || errors.As(e.Err, &problems): // problems name their own nodes
		return fmt.Sprintf("%s: %v", e.Phase, e.Err)
	}
	return fmt.Sprintf("%s on %s: %v", e.Phase, e.Node, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// refusal is for an error that came before any change.
func refusal(ctx context.Context, phase string, err error) *Error {
	failure := &Error{Code: CodeRefused, Phase: phase, Err: err}
	if problems := (problem.List{}); errors.As(err, &problems) {
		failure.Node = problems[0].Node
	}
	if ctx.Err() != nil {
		failure.Code = CodeFailed
	} else if errors.As(err, &problem.Invalid{}) {
		failure.Code = CodeInvalid
	}
	return failure
}

// errorOfRun has the first failure, followed by the later ones. It is nil if there are none.
func errorOfRun(ctx context.Context, failures []runner.Failure) error {
	var first *Error
	for _, failure := range failures {
		next := &Error{Code: CodeFailed, Phase: failure.Phase, Node: failure.Node, Err: failure.Err}
		if failure.Node == "" {
			if next = refusal(ctx, failure.Phase, failure.Err); failure.Changed {
				next.Code = CodeFailed
			}
		}
		// One cause that ended the work on many nodes is told once.
		if first == nil {
			first = next
		} else if !errors.Is(first.Err, next.Err) {
			first.Err = errors.Join(first.Err, next)
		}
	}
	if first == nil {
		return nil
	}
	return first
}
