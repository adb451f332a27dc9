package phases

import "github.com/slipway/slipway/internal/operations/upgrade"

// Upgrade brings the running nodes to the base's versions and the Clusterfile's kubeadm settings: first a
// backup, then the masters and the workers in turns, then the cluster's own objects.
func Upgrade() Phase {
	return doing(upgrade.Steps, Phase{Name: "Upgrade", Start: AfterAll})
}
