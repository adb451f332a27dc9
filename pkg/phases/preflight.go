package phases

import "github.com/slipway/slipway/internal/operations/preflight"

// Preflight observes the cluster, makes the plan or refuses the run, asks about what the plan destroys, and
// creates or starts the containers.
func Preflight() Phase {
	return doing(preflight.Steps, Phase{Name: "Preflight"})
}
