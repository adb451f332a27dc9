package preflight

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/slipway/slipway/internal/node/reach"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/problem"
)

// probeFloatingIP asks the masters' network whether a floating address that is new to the cluster is in use.
func probeFloatingIP(ctx context.Context, task *run.Task) (problems problem.List) {
	state := task.State()
	probe := state.Plan.FloatingProbe
	if probe == nil {
		return nil
	}
	master := state.Those(func(m *run.Member) bool { return m.Label() == probe.From })[0]
	address := state.File.Spec.API.FloatingIP
	task.Await(fmt.Sprintf("testing that %s is free", address))
	found, err := reach.Neighbours(ctx, task.NodeOf(master), probe.Link, []netip.Addr{address})
	switch user := found[address]; {
	case err != nil:
		problems.Add(probe.From, state.Request.Waivable("floating-ip", fmt.Errorf("cannot tell whether api.floatingIP %s is free: %w", address, err)))
	case user != "":
		problems.Add(probe.From, state.Request.Waivable("floating-ip",
			fmt.Errorf("api.floatingIP %s is in use: the machine %s answers for it on %s; choose a free address, or take it off that machine", address, user, probe.Link)))
	}
	return problems
}
