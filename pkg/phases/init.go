package phases

import (
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/remove"
	"github.com/slipway/slipway/internal/run"
)

// Init makes the cluster's PKI and brings up the control plane on the first master. It then takes dead nodes
// out of the cluster, since etcd admits no master while it counts on one that is gone.
func Init() Phase {
	return doing(run.Concat(controlplane.Init, remove.Early), Phase{Name: "Init", Nodes: Leader, Gate: true})
}
