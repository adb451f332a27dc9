package addons

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
)

func storageSpec(wanted *desired.Cluster) storage.Spec {
	spec := storage.Spec{
		Wish: wanted.StorageWish(), Dir: install.VolumesDir,
		ProvisionerImage: wanted.Base.Image(base.LocalPathProvisioner).Ref, HelperImage: wanted.Base.Image(base.Busybox).Ref,
	}
	for _, host := range wanted.File.Hosts() {
		if host.IsMaster() {
			for _, taint := range wanted.Taints(host) {
				spec.MasterTaints = append(spec.MasterTaints, taint.Key)
			}
		}
	}
	slices.Sort(spec.MasterTaints)
	spec.MasterTaints = slices.Compact(spec.MasterTaints)
	return spec
}

func storageSetupLeft(ctx context.Context, task *run.Task) (bool, error) {
	wish := task.State().StorageWish()
	if wish == storage.Unwanted {
		return false, nil
	}
	if !task.State().Base.HasStorage() {
		if wish == storage.Preferred {
			task.Warn(task.State().LacksProvisioner().Error())
		}
		return false, nil
	}
	if !task.APIAnswers(ctx) {
		return wish != storage.Optional, nil
	}
	plan, err := planStorage(ctx, task)
	return err == nil && !plan.Empty(), err
}

func storageRemovalLeft(ctx context.Context, task *run.Task) (bool, error) {
	if task.State().StorageWish() != storage.Unwanted || !task.APIAnswers(ctx) {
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
	return plan.Apply(ctx, task.State().API)
}

func planStorage(ctx context.Context, task *run.Task) (*storage.Plan, error) {
	return storage.NewPlan(ctx, task.State().API, storageSpec(task.State().Cluster))
}
