package builtin

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/internal/run"
)

// revokedLeft finds the bindings that a restore has brought back, or that a revocation which was cut off has left.
func revokedLeft(ctx context.Context, task *run.Task) (bool, error) {
	revoked := task.State().Record().Revocations
	if len(revoked) == 0 || !task.APIAnswers(ctx) {
		return false, nil
	}
	grants, err := access.List(ctx, task.State().API)
	return slices.ContainsFunc(grants, func(g access.Grant) bool { return revoked.Cover(g.User) }), err
}

// UnbindRevoked is the step that takes their roles from those whom the record has as revoked.
func UnbindRevoked() run.Step {
	return run.Step{What: "take the roles of revoked people away", Needed: revokedLeft, Do: func(ctx context.Context, task *run.Task) error {
		return task.State().API.Unbind(ctx, task.State().Record().Revocations.Cover)
	}}
}
