package phases

import (
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Bootstrap installs the base and the patch images on each node: runtime, kubelet, images, network and API endpoint.
func Bootstrap() Phase {
	return doing(run.Concat(bootstrap.Install, bootstrap.Patch), Phase{
		Name:     "Bootstrap",
		Nodes:    EveryNode,
		PreHooks: []clusterfile.Action{clusterfile.PreInitHost},
	})
}
