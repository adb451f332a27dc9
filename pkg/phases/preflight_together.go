package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/reach"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// judgeTogether finds nodes that Kubernetes could not tell apart.
func judgeTogether(state *run.Cluster) run.Problems {
	var problems run.Problems
	shared := func(key func(*run.Member) string, complain func(value string) error) {
		holders := map[string]int{}
		for _, member := range state.Members {
			holders[key(member)]++
		}
		for _, member := range state.Members {
			if value := key(member); value != "" && holders[value] > 1 {
				problems.Add(member.Label(), complain(value))
			}
		}
	}
	shared((*run.Member).Name, func(name string) error {
		return fmt.Errorf("these hosts would all be node %s: change their host names, or name the nodes with `names`", name)
	})
	shared(func(m *run.Member) string {
		if m.Facts == nil {
			return ""
		}
		return m.Facts.MachineID
	}, func(string) error {
		return waivable(state, "machine-id", errors.New("these hosts have one machine-id, as clones do: on each, remove /etc/machine-id and run systemd-machine-id-setup"))
	})
	shared(func(m *run.Member) string {
		if len(m.Addresses) == 0 {
			return ""
		}
		return m.Addresses[0].Addr().String()
	}, func(address string) error {
		return fmt.Errorf("these hosts would all have the address %s: give each its own with nodeIPs", address)
	})
	return problems
}

// judgeTunnels finds nodes that need VXLAN, being in different subnets, and cannot have it.
func judgeTunnels(state *run.Cluster) run.Problems {
	var problems run.Problems
	network := networkOf(state)
	for _, member := range state.Members {
		if member.Facts == nil || member.Facts.SharedKernel || member.Facts.Modules[install.TunnelModule] {
			continue
		}
		self := install.Peer{Name: member.Name(), Addresses: member.Addresses}
		if slices.ContainsFunc(network.Nodes, func(other install.Peer) bool { return network.Tunnelled(self, other) }) {
			problems.Add(member.Label(), waivable(state, "kernel", errors.New("the kernel lacks vxlan, which nodes in different subnets need: install its modules")))
		}
	}
	return problems
}

// judgeReach makes the connections that new nodes will need: between each and the masters. Nodes
// that one engine has put on one network need no such proof.
func judgeReach(ctx context.Context, task *run.Task) run.Problems {
	state := task.Cluster()
	if slices.Contains(state.Waived, "firewall") {
		return nil
	}
	members := slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool { return m.Err != nil || m.Addresses == nil })
	nodes, owners := map[*run.Member]*reach.Node{}, map[*reach.Node]*run.Member{}
	for _, member := range members {
		node := &reach.Node{Node: task.Logged(member.Node, member.Label()+": "), Address: member.Addrs()[0], Taken: member.Facts.Listening}
		nodes[member], owners[node] = node, member
	}
	var paths []*reach.Path
	serves, registryPort := sync.OnceValue(func() bool { return needsRegistryPort(ctx, task) }), state.File.Spec.ClusterRegistry.Port
	for _, from := range members {
		for _, to := range members {
			opened := to.Facts.Firewall != "" && state.File.Spec.Firewall == clusterfile.FirewallOpen
			if from == to || opened || (from.Disposable && to.Disposable) {
				continue
			}
			for _, port := range clusterPorts(state, to) {
				// Workers call only the API. Masters call each other, and every kubelet.
				needed := port == install.APIPort || (from.Host.IsMaster() && (to.Host.IsMaster() || from == state.Leader))
				// A started node may take a free port at any moment, and must find it free.
				if needed && (!to.Started() || (!from.Started() && slices.Contains(to.Facts.Listening, port))) {
					paths = append(paths, &reach.Path{From: nodes[from], To: nodes[to], Port: port})
				}
			}
			// Every node pulls from every master. A registry that is restarting must find its port free.
			listens, installed := slices.Contains(to.Facts.Listening, registryPort), to.Facts.Holds(registry.Unit(registryPort))
			if to.Host.IsMaster() && (!installed || (listens && !from.Started())) && serves() {
				paths = append(paths, &reach.Path{From: nodes[from], To: nodes[to], Port: registryPort})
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

// reachProblems tells of each pair of nodes once, with all its ports.
func reachProblems(state *run.Cluster, paths []*reach.Path, owners map[*reach.Node]*run.Member) run.Problems {
	var problems run.Problems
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
		problems.Add(owners[first.From].Label(), waivable(state, "firewall",
			fmt.Errorf("cannot reach %s at %s, port %s (%s): %s", to.Name(), first.To.Address, strings.Join(ports, ", "), first.Failure, cure)))
	}
	return problems
}
