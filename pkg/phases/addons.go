package phases

import (
	"github.com/slipway/slipway/internal/apps/builtin"
	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/operations/policy"
	"github.com/slipway/slipway/internal/run"
)

// Addons provides what applications build on: their container images, the default StorageClass, and the
// RuntimeClass for GPUs. It waits for no pod. The add-ons of spec.addons are applications, which [Guest] runs.
func Addons() Phase {
	return doing(run.Concat(policy.Install, provision.Steps, builtin.Steps), Phase{
		Name:  "Addons",
		Nodes: func(task *Task) bool { return Leader(task) || provision.Concerns(task.inner()) },
	})
}
