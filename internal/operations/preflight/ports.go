package preflight

import (
	"slices"

	"github.com/slipway/slipway/internal/node/install"
)

// peer is what decides which of a node's connections are tested.
type peer struct {
	master, leader, started, restored, disposable bool
	// opened says that Slipway will open the node's firewall.
	opened bool
	// ports are the cluster's on this node, and listening those that are taken now.
	ports, listening []uint16
	// registry is 0 unless nodes pull from this one.
	registry          uint16
	registryInstalled bool
}

// portsToProbe returns the ports of one node that another must be shown to reach.
func portsToProbe(from, to peer) (ports []uint16) {
	// Before a restore, a node's programs may come and go on their ports.
	unsteady := to.started && to.restored
	// Nodes that one engine has put on one network need no proof.
	if to.opened || unsteady || (from.disposable && to.disposable) {
		return nil
	}
	// A program that is installed may take its free port at any moment, and must find it free.
	testable := func(port uint16, installed bool) bool {
		return !installed || (!from.started && slices.Contains(to.listening, port))
	}
	for _, port := range to.ports {
		// Workers call only the API. Masters call each other, and the leader every kubelet.
		needed := port == install.APIPort || (from.master && (to.master || from.leader))
		if needed && testable(port, to.started) {
			ports = append(ports, port)
		}
	}
	if to.registry != 0 && testable(to.registry, to.registryInstalled) {
		ports = append(ports, to.registry)
	}
	return ports
}
