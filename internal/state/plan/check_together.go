package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/problem"
)

// checkDistinct finds nodes that Kubernetes could not tell apart.
func checkDistinct(p *planner) problem.List {
	var problems problem.List
	members := p.Members()
	shared := func(key func(*Node) string, complain func(value string) error) {
		holders := map[string]int{}
		for _, node := range members {
			holders[key(node)]++
		}
		for _, node := range members {
			if value := key(node); value != "" && holders[value] > 1 {
				problems.Add(node.Label(), complain(value))
			}
		}
	}
	shared(func(n *Node) string { return n.Name }, func(name string) error {
		return fmt.Errorf("these hosts would all be node %s: change their host names, or name the nodes with `names`", name)
	})
	shared(func(m *Node) string {
		if m.Facts == nil {
			return ""
		}
		return m.Facts.MachineID
	}, func(string) error {
		return p.request.Waivable("machine-id", errors.New("these hosts have one machine-id, as clones do: on each, remove /etc/machine-id and run systemd-machine-id-setup"))
	})
	shared(func(m *Node) string {
		if len(m.Addresses) == 0 {
			return ""
		}
		return m.Addresses[0].Addr().String()
	}, func(address string) error {
		return fmt.Errorf("these hosts would all have the address %s: give each its own with nodeIPs", address)
	})
	return problems
}

// checkTunnels finds nodes that need VXLAN and cannot have it.
func checkTunnels(p *planner) problem.List {
	var problems problem.List
	network := p.Network(p.Record)
	for _, node := range p.Members() {
		if node.Facts == nil {
			continue
		}
		lacksModule, portTaken := !node.Facts.SharedKernel && !node.Facts.Modules[install.TunnelModule], install.CheckTunnelPort(node.Facts)
		self := install.Peer{Name: node.Name, Addresses: node.Addresses}
		if (!lacksModule && portTaken == nil) || !slices.ContainsFunc(network.Nodes, func(other install.Peer) bool { return network.Tunnelled(self, other) }) {
			continue
		}
		if portTaken != nil {
			problems.Add(node.Label(), p.request.Waivable("ports", portTaken))
		}
		if lacksModule {
			problems.Add(node.Label(), p.request.Waivable("kernel", errors.New("the kernel lacks vxlan, which nodes in different subnets need: install its modules")))
		}
	}
	return problems
}
