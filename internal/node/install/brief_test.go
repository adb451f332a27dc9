package install

import (
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
)

func TestBriefFactsServeOnlyANodeThatNeedsNothingButRoutes(t *testing.T) {
	_, worker := specs(t)
	node := newNode(t, worker)
	node.install(worker)
	worker.Network.Nodes = append(worker.Network.Nodes, peer(3))
	plan := func() *Plan {
		known := node.gather()
		known.Brief, known.ImagesListed, known.Images = true, false, nil
		made, err := NewPlan(worker, known)
		check(t, err)
		return made
	}
	if got := plan(); !got.OnlyRoutes() || !slices.Equal(got.Left(), []string{"write " + routesPath, "reload " + hostUnit}) {
		t.Errorf("got %q", got.Left())
	}
	node.history = nil
	check(t, plan().Apply(t.Context(), node, silent{}))
	if !slices.Equal(node.history, []string{"write " + routesPath, "run " + hostProgram}) || len(plan().Left()) > 0 {
		t.Errorf("%q is left after %q", plan().Left(), node.history)
	}
	node.units[ContainerdUnit] = facts.Unit{Enabled: true}
	if got := plan(); got.OnlyRoutes() || !got.imagesUnknown || len(got.images) == 0 {
		t.Errorf("with the runtime down, got %q", got.Left())
	}
}
