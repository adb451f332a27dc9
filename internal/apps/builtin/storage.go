package builtin

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	stateplan "github.com/slipway/slipway/internal/state/plan"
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
	return run.IfAPIAnswers(storageLeft)(ctx, task)
}

func storageRemovalLeft(ctx context.Context, task *run.Task) (bool, error) {
	if task.State().StorageWish() != storage.Unwanted || !task.APIAnswers(ctx) {
		return false, nil
	}
	return storageLeft(ctx, task)
}

func storageLeft(ctx context.Context, task *run.Task) (bool, error) {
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

// defaultClassSteps leave the matter to Guest while an application is due, which may bring a class.
func defaultClassSteps(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	if len(task.State().Plan.Due) > 0 || !task.APIAnswers(ctx) {
		return nil, nil
	}
	plan, err := storage.PlanDefault(ctx, task.State().API, false)
	if err != nil || plan.Empty() {
		return nil, err
	}
	steps.Note(stateplan.Alter, plan.What)
	steps.Add("", func(ctx context.Context) error { return SettleDefaultClass(ctx, task, false) })
	return steps, nil
}

// SettleDefaultClass makes Slipway's StorageClass the default only while no other is, and not at all with vacate.
func SettleDefaultClass(ctx context.Context, task *run.Task, vacate bool) error {
	plan, err := storage.PlanDefault(ctx, task.State().API, vacate)
	if err != nil {
		return err
	}
	if plan.Warning != "" {
		task.Warn(plan.Warning)
	}
	if !plan.Empty() {
		task.Step(plan.What)
	}
	return plan.Apply(ctx, task.State().API)
}
