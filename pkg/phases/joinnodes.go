package phases

import "github.com/slipway/slipway/internal/operations/controlplane"

// JoinNodes joins the workers, all at once, each into a Node that was made for it.
func JoinNodes() Phase {
	return doing(controlplane.JoinWorker, Phase{Name: "JoinNodes", Nodes: Workers})
}
