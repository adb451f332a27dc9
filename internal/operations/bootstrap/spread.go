package bootstrap

import (
	"context"
	"net/netip"
	"sync"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// spreading is how the new hosts of a run pass the base on to each other.
type spreading struct {
	swarm spread.Swarm
	// spooled has the members that keep a copy for the others.
	spooled sync.Map
}

// takesPartInSpread leaves out containers, which share their files, and nodes whose kubelet has its port.
func takesPartInSpread(member *run.Member) bool { return !member.Disposable && !member.Started() }

// joinSpread has a new host get the base from other new hosts where it can. It listens at kubelet's
// port, which is free until it joins, and which the firewalls between nodes must let through anyway.
func joinSpread(task *run.Task, installation *install.Plan) {
	state, member := task.State(), task.Member()
	if !takesPartInSpread(member) {
		return
	}
	peer := &spread.Peer{Node: task.Node(), Log: task.Log}
	if !state.Settings.DirectUploads {
		peer.Listen = netip.AddrPortFrom(member.Addrs()[0], install.KubeletPort)
	}
	if installation.SupplyBy(func(ctx context.Context, blobs []spread.Blob) *spread.Delivery {
		return run.Shared[spreading](task).swarm.Deliver(ctx, peer, blobs)
	}) {
		run.Shared[spreading](task).spooled.Store(member, true)
	}
}

// MayHaveCopy reports whether Tidy concerns the task's node.
func MayHaveCopy(task *run.Task) bool {
	return takesPartInSpread(task.Member()) || task.Member().Has(spread.Dir)
}

// Tidy removes the copy of the base that a new host has kept for the others.
func Tidy(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	if _, spooled := run.Shared[spreading](task).spooled.Load(task.Member()); spooled || task.Member().Has(spread.Dir) {
		steps.Add("remove the spare copy of the base", func(ctx context.Context) error {
			return task.Node().Run(ctx, infradriver.Command{Argv: []string{"rm", "-rf", spread.Dir}})
		})
	}
	return steps, nil
}
