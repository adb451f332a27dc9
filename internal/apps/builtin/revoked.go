package builtin

import (
	"context"

	"github.com/slipway/slipway/internal/run"
)

// revokedLeft finds the bindings that a restore has brought back, or that a revocation which was cut off has left.
func revokedLeft(ctx context.Context, task *run.Task) (bool, error) {
	revoked := task.State().Record().Revocations
	if len(revoked) == 0 || !task.APIAnswers(ctx) {
		return false, nil
	}
	return task.State().API.Binds(ctx, revoked.Cover)
}

// UnbindRevoked is the step that takes their roles from those whom the record has as revoked.
func UnbindRevoked() run.Step {
	return run.Step{What: "take the roles of revoked people away", Needed: revokedLeft, Do: func(ctx context.Context, task *run.Task) error {
		return task.State().API.Unbind(ctx, task.State().Record().Revocations.Cover)
	}}
}
