package phases

import (
	"github.com/slipway/slipway/internal/operations/rejoin"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Repair gives each master that has lost etcd's data a new member. The control plane is then as whole
// as it will get before the change, and the hooks that announce that change run.
func Repair() Phase {
	return doing(rejoin.Steps, Phase{
		Name:      "Repair",
		Start:     AfterAll,
		PostHooks: []clusterfile.Action{clusterfile.PreInstall, clusterfile.PreScaleUp, clusterfile.PreUpgrade},
	})
}
