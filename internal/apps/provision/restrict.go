package provision

import (
	"context"
	"strings"
	"sync"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/run"
)

// restarts lets one registry restart at a time, so that the others serve meanwhile.
type restarts struct{ sync.Mutex }

// MayBeOpen reports whether Restrict concerns the task's node.
func MayBeOpen(task *run.Task) bool {
	state, member := task.State(), task.Member()
	return member.IsUsableMaster() && member.RunsRegistry() && registry.DeliveryOf(state.File) == registry.FromMasters && len(state.Record().Served) > 0
}

// Restrict has a registry that serves anyone ask for a certificate. It must follow Bootstrap on all
// nodes, which has them present one.
func Restrict(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	if !MayBeOpen(task) {
		return nil, nil
	}
	if open, err := registry.IsOpen(ctx, task.Node()); err != nil || !open {
		return nil, err
	}
	if behind := bootstrap.Behind(task); len(behind) > 0 {
		task.Warn("the registry still serves anyone, or else " + strings.Join(behind, ", ") + " could not pull: apply again with every node in reach, or remove those that are gone")
		return nil, nil
	}
	steps.Add("restrict the registry to the cluster's nodes", func(ctx context.Context) error {
		storage, err := registry.Survey(ctx, task.Node())
		if err != nil {
			return err
		}
		held, _ := storage.Find(registry.NewCatalog(task.State().Record().Served, nil).Elsewhere)
		turn := run.Shared[restarts](task)
		turn.Lock()
		defer turn.Unlock()
		return serverOn(task, task.State().File).Start(ctx, storage, held)
	})
	return steps, nil
}
