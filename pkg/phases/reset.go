package phases

import (
	"context"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Find opens the cluster's machines, whether or not the Clusterfile lists them.
func Find() Phase {
	return Phase{
		Name: "Find",
		Left: func(ctx context.Context, task *Task) ([]string, error) {
			return nil, task.inner().Cluster().Open(ctx)
		},
	}
}

// Remove destroys the machines that Slipway created, and what they shared.
func Remove() Phase {
	return Phase{
		Name: "Remove",
		// A cluster that was cut off before its first node may still have a network.
		Left: func(context.Context, *Task) ([]string, error) {
			return []string{"remove the cluster's containers, volumes and network"}, nil
		},
		Do: func(ctx context.Context, public *Task) error {
			task := public.inner()
			state := task.Cluster()
			for _, member := range state.All() {
				if member.Disposable && member.State != infradriver.Absent {
					task.Step("remove " + member.Name())
				}
			}
			return state.Driver.Remove(ctx, run.Machines(state.All()))
		},
	}
}
