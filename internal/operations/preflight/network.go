package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/reach"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// probeNetwork makes the connections that new nodes will need: between each and the masters.
func probeNetwork(ctx context.Context, task *run.Task) problem.List {
	state := task.State()
	if slices.Contains(state.Request.Waived, "firewall") {
		return nil
	}
	members := slices.DeleteFunc(state.Members(), func(m *run.Member) bool { return m.Err != nil || m.Addresses == nil })
	nodes, owners := map[*run.Member]*reach.Node{}, map[*reach.Node]*run.Member{}
	for _, member := range members {
		node := &reach.Node{Node: task.NodeOf(member), Address: member.Addrs()[0], Taken: member.Facts.Listening}
		nodes[member], owners[node] = node, member
	}
	var paths []*reach.Path
	peers, masters := peersOf(state, members), slices.DeleteFunc(slices.Clone(members), func(m *run.Member) bool { return !m.Host.IsMaster() })
	for _, from := range members {
		// Workers do not call each other, so the work grows with the nodes and not with their pairs.
		called := masters
		if from.Host.IsMaster() {
			called = members
		}
		for _, to := range called {
			if from == to {
				continue
			}
			for _, port := range portsToProbe(peers[from], peers[to]) {
				paths = append(paths, &reach.Path{From: nodes[from], To: nodes[to], Port: port})
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	task.Await("testing the network between the nodes")
	reach.Test(ctx, paths)
	for _, member := range members {
		if err := nodes[member].Err; err != nil {
			task.Warn(fmt.Sprintf("%s: its connections to other nodes were not tested: %v", member.Label(), err))
		}
	}
	return reachProblems(state, paths, owners)
}

func peersOf(state *run.State, members []*run.Member) map[*run.Member]peer {
	port := state.File.Spec.ClusterRegistry.Port
	serves := registry.DeliveryOf(state.File) == registry.FromMasters && (len(state.Embedded) > 0 || slices.ContainsFunc(members, (*run.Member).RunsRegistry))
	peers, unit := make(map[*run.Member]peer, len(members)), registry.Unit(port)
	for _, m := range members {
		each := peer{
			master: m.Host.IsMaster(), leader: m == state.Leader, started: m.Started(), restored: m.Intent == plan.Restore, disposable: m.Disposable,
			opened: m.Facts.Firewall != "" && state.File.Spec.Firewall == clusterfile.FirewallOpen,
			ports:  state.Plan.ClusterPorts(m.Host), listening: m.Facts.Listening,
		}
		if serves && each.master {
			each.registry, each.registryInstalled = port, m.Facts.Holds(unit)
		}
		peers[m] = each
	}
	return peers
}

// reachProblems tells of each pair of nodes once, with all its ports.
func reachProblems(state *run.State, paths []*reach.Path, owners map[*reach.Node]*run.Member) problem.List {
	var problems problem.List
	failed := slices.DeleteFunc(paths, func(p *reach.Path) bool { return p.Failure == "" })
	for len(failed) > 0 {
		first := failed[0]
		var ports []string
		for len(failed) > 0 && failed[0].From == first.From && failed[0].To == first.To {
			ports, failed = append(ports, fmt.Sprint(failed[0].Port)), failed[1:]
		}
		to := owners[first.To]
		cure := "a firewall is between them, or no network joins them"
		if to.Facts.Firewall != "" {
			cure = fmt.Sprintf("%s is active there: open the ports, or set `firewall: open`", to.Facts.Firewall)
		}
		problems.Add(owners[first.From].Label(), state.Request.Waivable("firewall",
			fmt.Errorf("cannot reach %s at %s, port %s (%s): %s", to.Name, first.To.Address, strings.Join(ports, ", "), first.Failure, cure)))
	}
	return problems
}
