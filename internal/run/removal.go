package run

import (
	"context"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/state/records"
)

// Removal says which of the nodes that the Clusterfile lacks may be removed, and how.
type Removal struct {
	All   bool
	Names []string
	// Force passes over disruption budgets, and nodes that run but cannot be cleaned.
	Force        bool
	DrainTimeout time.Duration
	// DeleteVolumes lets data go that only the removed nodes have.
	DeleteVolumes bool
	// Confirm is shown the nodes' names before any change, and stops the run by returning an error.
	Confirm func(context.Context, []string) error

	// Postponed, from Preflight, are the nodes that stay for now: this run only brings the master that is to take over.
	Postponed []string
	// Unrecorded, from Preflight, are the Nodes that go although the record lacks them.
	Unrecorded []records.Node
	// Volumes, from Preflight or Find, are those on the nodes that go.
	Volumes []storage.Volume
	// Deletable, in a reset, has each node:path whose data may go. It starts with an earlier attempt's.
	Deletable []string
}

// Takes reports whether a node is to go. One that has begun to goes in any run.
func (r Removal) Takes(node records.Node) bool {
	return r.All || node.Leaving || slices.Contains(r.Names, node.Name)
}

// VolumesOn returns those of the Volumes that a node has.
func (r Removal) VolumesOn(node string) []storage.Volume {
	return slices.DeleteFunc(slices.Clone(r.Volumes), func(v storage.Volume) bool { return !v.IsOn(node) })
}

// Departing names the nodes that the run removes.
func (c *Cluster) Departing() (names []string) {
	for _, member := range c.Leaving {
		names = append(names, member.Name())
	}
	for _, node := range c.Removal.Unrecorded {
		names = append(names, node.Name)
	}
	return names
}

// Spares reports whether a reset leaves a volume's data on the member.
func (c *Cluster) Spares(member *Member, volume storage.Volume) bool {
	inventory, _ := member.Inventory(c.File.Metadata.Name)
	goes := c.Removal.DeleteVolumes || (!volume.Retain && slices.Contains(c.Removal.Deletable, member.Name()+":"+volume.Path))
	return !member.Disposable && (!goes || !inventory.Covers(volume.Path))
}
