package phases

import (
	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/policy"
	"github.com/slipway/slipway/internal/operations/upgrade"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Finish does what had to wait for all the rest: it removes the copies of the base that new hosts have kept for
// each other, restricts a registry that serves anyone, changes or removes the enforcer of NetworkPolicy,
// verifies a pod network that an application has brought, closes an upgrade, and waits for the floating address.
func Finish() Phase {
	return doing(run.Concat(bootstrap.Tidy, provision.Restrict, policy.Finish, verify.Network, upgrade.Finish, verify.FloatingIP), Phase{
		Name: "Finish",
		Nodes: func(public *Task) bool {
			task := public.inner()
			return bootstrap.MayHaveCopy(task) || provision.MayBeOpen(task) || policy.Finishes(task) ||
				verify.AwaitsNetwork(task) || upgrade.Finishes(task) || verify.AwaitsFloatingIP(task)
		},
		Start:     AfterAll,
		Always:    true,
		PostHooks: []clusterfile.Action{clusterfile.PostUpgrade, clusterfile.PostInstall, clusterfile.PostScaleUp},
	})
}
