// Package plan decides what a run does, or why it is refused. Its functions are pure: they go by what is
// desired, a snapshot and a request.
package plan

import (
	"net/netip"
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Plan is what a run is to do.
type Plan struct {
	// Cluster is what the user asked for, with the nodes that are kept besides, and with the settings that the nodes' kernels call for.
	*desired.Cluster
	// Nodes are the snapshot's in their order, and then any Nodes of the API that have no machine.
	Nodes []*Node
	// Leader is the master through which the run works.
	Leader *Node
	// Record is what the cluster's record is to say. Revised says that it has one, which differs.
	Record  *records.Record
	Revised bool
	// Due are the applications that are to run.
	Due []desired.Image
	// Removals are of applications, or of their leftovers. Unsettled are applications that are to go, once it is known what their last run made.
	Removals  []Removal
	Unsettled []string
	// Found are all that the cluster has an inventory of, as they were found. Forgotten are those of which nothing is left.
	Found     snapshot.Applications
	Forgotten []inventory.Inventory
	// NewAddons are those that the cluster does not have yet. Announced are the addresses that its load balancer has had so far.
	NewAddons []addon.Addon
	Announced []clusterfile.AddressRange
	// Hardens says that a running cluster gets the safe defaults.
	Hardens bool
	// Roster is the Clusterfile with the nodes that are to be removed.
	Roster *clusterfile.Clusterfile
	// Volumes are those on the nodes that go.
	Volumes []storage.Volume
	// Placements are of the volumes in the backup that the run restores.
	Placements []Placement
	// FloatingProbe is nil unless the floating address is new to the cluster.
	FloatingProbe *FloatingProbe
	// Fetch are the architectures that nodes have and the store's base lacks.
	Fetch []string
	// Asleep says that the rest cannot be planned until a stopped master has been started. AwaitsAPI
	// says that a cluster which has served does not answer, and Settled that every master serves and no node is to restart.
	Asleep, AwaitsAPI, Settled bool
	// Reset has what a reset must remember for another attempt.
	Reset    Resumption
	Warnings []string
}

// Node is one machine, with what is to become of it.
type Node struct {
	*snapshot.Node
	Work
}

// Work is the part of a plan that concerns one node.
type Work struct {
	Intent Intent
	// RemoveLater says that the node goes in a later pass, once a master is there to take over.
	RemoveLater bool
	// Addresses are the node's own, one for each of the cluster's families.
	Addresses []netip.Prefix
	// Upgrade is nil unless the node runs and must change its versions, settings or static pods.
	Upgrade *Upgrade
	Hooks   []Hook
}

// Intent says what is to become of a node.
type Intent string

// The values of Intent.
const (
	// Keep repairs or updates a node, if anything.
	Keep Intent = "keep"
	Add  Intent = "add"
	// Upgraded gives a node other programs.
	Upgraded Intent = "upgrade"
	// Rejoin gives a master that has lost etcd's data a new member.
	Rejoin Intent = "rejoin"
	// Replace forgets the master that a wiped machine was, and adds the machine.
	Replace Intent = "replace"
	// Restore takes a node out of its cluster, and joins it to the one in a backup.
	Restore Intent = "restore"
	// Reset takes the whole cluster off a machine.
	Reset Intent = "reset"
	// Skip is for a node that is out of reach, and that the command can do without.
	Skip Intent = "skip"
	// Ignore leaves alone a machine that the Clusterfile lacks.
	Ignore Intent = "ignore"
	Remove Intent = "remove"
	// Forget removes a Node that the record lacks, and leaves its machine alone.
	Forget Intent = "forget"
)

// TakesPart reports whether the phases for nodes concern the node. Those that go are removed through the Leader.
func (i Intent) TakesPart() bool { return i != Ignore && i != Remove && i != Forget }

// Destroys reports whether the user must agree to it.
func (i Intent) Destroys() bool { return i == Remove || i == Forget || i == Restore || i == Reset }

// Addrs returns the Addresses without their prefix lengths.
func (w *Work) Addrs() []netip.Addr {
	addresses := make([]netip.Addr, len(w.Addresses))
	for i, address := range w.Addresses {
		addresses[i] = address.Addr()
	}
	return addresses
}

// Running reports whether the node has been started in the cluster that the run builds on. One that is restored has not.
func (n *Node) Running() bool { return n.Intent != Restore && n.Started() }

// Members returns the nodes that take part.
func (p *Plan) Members() []*Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return !n.Intent.TakesPart() })
}

// With returns the nodes that have any of the intents.
func (p *Plan) With(intents ...Intent) []*Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return !slices.Contains(intents, n.Intent) })
}

// Departing names the nodes that this pass removes.
func (p *Plan) Departing() []string { return names(p.With(Remove, Forget)) }

// Postponed names those that a later pass does.
func (p *Plan) Postponed() []string {
	return names(slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return !n.RemoveLater }))
}

// VolumesOn returns those of the Volumes that a node has.
func (p *Plan) VolumesOn(node string) []storage.Volume {
	return slices.DeleteFunc(slices.Clone(p.Volumes), func(v storage.Volume) bool { return !v.IsOn(node) })
}

func names(nodes []*Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}
