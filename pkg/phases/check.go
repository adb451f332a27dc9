package phases

import "github.com/slipway/slipway/internal/operations/preflight"

// Check finds or pulls the images, and checks the Clusterfile against them. It touches no node.
func Check() Phase {
	return doing(preflight.Check, Phase{Name: "Check"})
}
