package bootstrap

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Patch unpacks the patch images that are due on the task's node, and runs their commands. Install has
// written those of their files that overlay the base.
func Patch(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state, member := task.State(), task.Member()
	for _, patch := range state.Patches() {
		arch, mark := "", ""
		if member.Facts != nil {
			arch, mark = member.Facts.Arch, string(member.Facts.Contents[app.PatchMark(patch.Name)])
		}
		payload, inputs := patch.Payload(arch), state.Inputs(patch, state.Env(member.Host, &member.Node, state.Record()))
		if mark != app.Fingerprint(state.Record().UID, payload.Digest, inputs) {
			steps.Add("apply "+payload.Name, func(ctx context.Context) error { return applyPatch(ctx, task, payload, inputs) })
		}
	}
	return steps, nil
}

func applyPatch(ctx context.Context, task *run.Task, payload *image.Payload, inputs app.Inputs) error {
	task.Member().Disturb()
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
	mark := app.Fingerprint(task.State().Record().UID, payload.Digest, inputs)
	return task.Node().WriteFiles(ctx, infradriver.NewFile(app.PatchMark(payload.Name), 0o600, []byte(mark)))
}
