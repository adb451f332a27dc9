package phases

import "github.com/slipway/slipway/internal/operations/remove"

// Remove drains and removes nodes one at a time, unless anything in the run has failed, and then tells the
// others that they have left. Init has seen to the nodes that do no work.
func Remove() Phase {
	return doing(remove.Steps, Phase{Name: "Remove", Start: AfterAll})
}
