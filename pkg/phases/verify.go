package phases

import (
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Verify waits until each node is usable: Ready, and with pods that reach other pods, a Service and DNS.
// Without the builtin pod network, it waits only until the node has registered. It changes nothing.
func Verify() Phase {
	return doing(verify.Steps, Phase{
		Name:      "Verify",
		Nodes:     EveryNode,
		Always:    true,
		PostHooks: []clusterfile.Action{clusterfile.PostInitHost},
	})
}
