package provision

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Probe finds what would keep the images in the run's record from being served.
func Probe(ctx context.Context, task *run.Task) (problems problem.List) {
	state := task.State()
	served := state.Record().Served
	if len(served) == 0 {
		return nil
	}
	switch registry.DeliveryOf(state.File) {
	case registry.FromMasters:
		for _, member := range state.Members() {
			if member.IsUsableMaster() {
				problems.Add(member.Label(), ProbePort(ctx, task.For(member), state.File))
			}
		}
	case registry.FromExternal:
		problems.Add("", ProbeExternal(ctx, state.File, registry.NewCatalog(served[:1], nil)))
	}
	return problems
}

// ProbePort finds another program at the registry's port on the task's master.
func ProbePort(ctx context.Context, task *run.Task, file *clusterfile.Clusterfile) error {
	known, port := task.Member().Facts, file.Spec.ClusterRegistry.Port
	if known == nil || !slices.Contains(known.Listening, port) || (known.Units[install.RegistryUnit].Active && known.Holds(registry.Unit(port))) {
		return nil
	}
	if ours, err := registry.HasPort(ctx, task.Node(), port); err != nil || ours {
		return err
	}
	return task.State().Request.Waivable("ports", fmt.Errorf("port %d is taken, and the registry needs it: stop what listens there, or apply another clusterRegistry.port", port))
}

// ProbeExternal asks about some images, which shows whether the registry answers and takes the login.
func ProbeExternal(ctx context.Context, file *clusterfile.Clusterfile, some registry.Catalog) error {
	external, err := openExternal(ctx, file)
	if err == nil {
		_, err = external.Lacking(ctx, some)
	}
	return err
}
