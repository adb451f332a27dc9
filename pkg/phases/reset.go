package phases

import (
	"context"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const cleanName = "Clean"

// Find opens the cluster's machines, whether or not the Clusterfile lists them.
func (builtin) Find() Phase {
	return Phase{
		Name: "Find",
		Left: func(ctx context.Context, task *Task) ([]string, error) {
			state := task.inner().Cluster()
			record, err := state.Survey(ctx, task.inner())
			state.Record, state.Members, state.Strays = record, append([]*run.Member{}, state.All()...), nil
			if err != nil {
				return nil, err
			}
			if findVolumes(ctx, task.inner()); state.SkipHooks {
				return nil, nil
			}
			return nil, planResetHooks(task.inner())
		},
	}
}

// Remove destroys the machines that Slipway created, and what they shared.
func (builtin) Remove() Phase {
	return Phase{
		Name:    "Remove",
		Follows: []string{cleanName},
		// A cluster that was cut off before its first node may still have a network.
		Left: func(context.Context, *Task) ([]string, error) {
			return []string{"remove the cluster's containers, volumes and network"}, nil
		},
		Do: func(ctx context.Context, public *Task) error {
			task := public.inner()
			state := task.Cluster()
			for _, member := range state.All() {
				if member.Disposable && member.State != infradriver.Absent {
					task.Step("remove " + member.Label())
				}
			}
			return state.Driver.Remove(ctx, run.Machines(state.All()))
		},
	}
}

// Clean takes the cluster off each host that stays, by that host's inventory. A host that belongs
// to another cluster, or to none, is left alone.
func (builtin) Clean() Phase {
	return Phase{
		Name:  cleanName,
		Waits: hookNames(clusterfile.PreReset, clusterfile.PreCleanHost),
		Nodes: func(public *Task) bool {
			task := public.inner()
			return !task.Member().Disposable && task.Cluster().Holds(task.Member())
		},
		Left: func(context.Context, *Task) ([]string, error) { return []string{"remove what Slipway put here"}, nil },
		Do: func(ctx context.Context, public *Task) error {
			task := public.inner()
			inventory, _, err := install.ReadInventory(task.Member().Facts)
			if err != nil {
				return err
			}
			spared, err := sparedPaths(ctx, task)
			if err != nil {
				return err
			}
			return install.Uninstall(ctx, task.Node(), inventory, spared, task)
		},
	}
}
