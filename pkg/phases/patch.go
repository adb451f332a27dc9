package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Patch unpacks the patch images on each node and runs their commands, before the node joins.
// Bootstrap has installed those of their files that overlay the base.
func (builtin) Patch() Phase {
	return Phase{
		Name:  "Patch",
		Nodes: func(t *Task) bool { return len(t.inner().Cluster().Images.OfType(image.TypePatch)) > 0 },
		Left: func(ctx context.Context, task *Task) ([]string, error) {
			var left []string
			err := eachPatchDue(ctx, task.inner(), func(payload *image.Payload, _ app.Inputs) error {
				left = append(left, "apply "+payload.Name)
				return nil
			})
			return left, err
		},
		Do: func(ctx context.Context, task *Task) error {
			return eachPatchDue(ctx, task.inner(), func(payload *image.Payload, inputs app.Inputs) error {
				return applyPatch(ctx, task.inner(), payload, inputs)
			})
		},
	}
}

func eachPatchDue(ctx context.Context, task *run.Task, do func(*image.Payload, app.Inputs) error) error {
	state, member := task.Cluster(), task.Member()
	for _, patch := range state.Images.OfType(image.TypePatch) {
		arch, mark := "", ""
		if member.Facts != nil {
			arch, mark = member.Facts.Arch, string(member.Facts.Contents[app.PatchMark(patch.Name)])
		}
		payload, err := state.Images.Payload(ctx, task, patch, arch)
		if err != nil {
			return err
		}
		inputs := state.Inputs(patch, state.Env(member.Host, member))
		if mark != app.Fingerprint(state.Record.UID, payload.Digest, inputs) {
			if err := do(payload, inputs); err != nil {
				return err
			}
		}
	}
	return nil
}

func applyPatch(ctx context.Context, task *run.Task, payload *image.Payload, inputs app.Inputs) error {
	bundle, err := app.Prepare(payload, inputs)
	if err != nil {
		return err
	}
	if len(bundle.Commands) == 0 {
		bundle.Files = slices.DeleteFunc(bundle.Files, func(file image.File) bool { return app.OverlaysBase(file.Path) })
	}
	if err := bundle.Install(ctx, task.Node(), task); err != nil {
		return err
	}
	mark := app.Fingerprint(task.Cluster().Record.UID, payload.Digest, inputs)
	return task.Node().WriteFiles(ctx, infradriver.NewFile(app.PatchMark(payload.Name), 0o600, []byte(mark)))
}
