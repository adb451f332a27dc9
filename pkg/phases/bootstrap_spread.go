package phases

import (
	"context"
	"net/netip"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// takesPartInSpread leaves out containers, which share their files, and nodes whose kubelet has its port.
func takesPartInSpread(member *run.Member) bool { return !member.Disposable && !member.Started() }

// joinSpread has a new host get the base from other new hosts where it can. It listens at kubelet's
// port, which is free until it joins, and which the firewalls between nodes must let through anyway.
func joinSpread(task *run.Task, plan *install.Plan) {
	state, member := task.Cluster(), task.Member()
	if !takesPartInSpread(member) {
		return
	}
	peer := &spread.Peer{Node: task.Node(), Log: task.Log}
	if !state.DirectUploads {
		peer.Listen = netip.AddrPortFrom(member.Addrs()[0], install.KubeletPort)
	}
	if plan.SupplyBy(func(ctx context.Context, blobs []spread.Blob) *spread.Delivery {
		return state.Swarm.Deliver(ctx, peer, blobs)
	}) {
		member.Spooled = true
	}
}

// Tidy removes the copies of the base that new hosts have kept for each other.
func (builtin) Tidy() Phase {
	return withSteps(Phase{
		Name: "Tidy", Follows: []string{bootstrapName},
		Nodes: func(t *Task) bool { return takesPartInSpread(t.inner().Member()) || t.inner().Member().Has(spread.Dir) },
	}, step{
		name: "remove the spare copy of the base",
		left: func(_ context.Context, task *run.Task) (bool, error) {
			return task.Member().Spooled || task.Member().Has(spread.Dir), nil
		},
		do: func(ctx context.Context, task *run.Task) error {
			return task.Node().Run(ctx, infradriver.Command{Argv: []string{"rm", "-rf", spread.Dir}})
		},
	})
}
