package phases

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func storageWish(file *clusterfile.Clusterfile) storage.Wish {
	switch {
	case file.Spec.Storage == clusterfile.StorageLocal:
		return storage.Required
	case file.Spec.Storage == clusterfile.StorageNone:
		return storage.Unwanted
	case slices.ContainsFunc(file.Hosts(), func(h clusterfile.Host) bool { return h.Container == nil }):
		return storage.Optional
	}
	return storage.Preferred
}

func lacksProvisioner(from *base.Base) error {
	return fmt.Errorf("%s has no local-path provisioner, which the default StorageClass needs: "+
		"make it again with `slipway image base`, or set storage: none", from.Name)
}

// checkStorage refuses a base that cannot give the storage that the Clusterfile asks for.
func checkStorage(state *run.Cluster, from *base.Base) error {
	if storageWish(state.File) == storage.Required && !from.HasStorage() {
		return lacksProvisioner(from)
	}
	return nil
}

func storageSpec(state *run.Cluster, from *base.Base) storage.Spec {
	spec := storage.Spec{
		Wish: storageWish(state.File), Dir: install.VolumesDir,
		ProvisionerImage: from.Image(base.LocalPathProvisioner).Ref, HelperImage: from.Image(base.Busybox).Ref,
	}
	for _, host := range state.File.Hosts() {
		if host.IsMaster() {
			for _, taint := range taintsOf(state, host) {
				spec.MasterTaints = append(spec.MasterTaints, taint.Key)
			}
		}
	}
	slices.Sort(spec.MasterTaints)
	spec.MasterTaints = slices.Compact(spec.MasterTaints)
	return spec
}

func planStorage(ctx context.Context, task *run.Task) (*storage.Plan, error) {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return nil, err
	}
	return storage.NewPlan(ctx, state.API, storageSpec(state, from))
}

func storageSetupLeft(ctx context.Context, task *run.Task) (bool, error) {
	wish := storageWish(task.Cluster().File)
	from, err := task.Cluster().Bases.Any(ctx, task)
	if err != nil || wish == storage.Unwanted {
		return false, err
	}
	if !from.HasStorage() {
		if wish == storage.Preferred {
			task.Warn(lacksProvisioner(from).Error())
		}
		return false, checkStorage(task.Cluster(), from)
	}
	if !serving(ctx, task) {
		return wish != storage.Optional, nil
	}
	plan, err := planStorage(ctx, task)
	return err == nil && !plan.Empty(), err
}

func storageRemovalLeft(ctx context.Context, task *run.Task) (bool, error) {
	if storageWish(task.Cluster().File) != storage.Unwanted || !serving(ctx, task) {
		return false, nil
	}
	plan, err := planStorage(ctx, task)
	if err != nil {
		return false, err
	}
	if plan.Warning != "" {
		task.Warn(plan.Warning)
	}
	return !plan.Empty(), nil
}

func settleStorage(ctx context.Context, task *run.Task) error {
	plan, err := planStorage(ctx, task)
	if err != nil {
		return err
	}
	return plan.Apply(ctx, task.Cluster().API)
}
