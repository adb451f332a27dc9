// Package builtin keeps the objects that Slipway itself puts into a cluster, in the phase Addons. For spec.addons, see package addon.
package builtin

import (
	"context"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// Steps bring them in line with the Clusterfile, through the leading master.
func Steps(ctx context.Context, task *run.Task) (run.Steps, error) {
	if !task.Leads() {
		return nil, nil
	}
	steps := run.Steps{
		{What: "set up local storage", Needed: storageSetupLeft, Do: settleStorage},
		{What: "remove local storage", Needed: storageRemovalLeft, Do: settleStorage},
		{What: "store admin.conf in a Secret", Needed: adminSecretLeft(true), Do: settleAdminSecret},
		{What: "remove the Secret with admin.conf", Needed: adminSecretLeft(false), Do: settleAdminSecret},
		UnbindRevoked(),
	}
	if task.State().HasGPUs() {
		steps = append(steps, run.Step{What: "create the RuntimeClass " + install.NVIDIAHandler, Needed: run.IfAPIAnswers(runtimeClassLeft), Do: createRuntimeClass})
	}
	more, err := defaultClassSteps(ctx, task)
	return append(steps, more...), err
}
