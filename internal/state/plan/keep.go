package plan

import (
	"slices"

	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// KeepAll is the plan of a command that works on every machine, and changes neither the nodes nor their settings.
func KeepAll(file *clusterfile.Clusterfile, snap *snapshot.Snapshot) *Plan {
	p := newPlanner(&desired.Cluster{File: file}, snap, Request{})
	p.Record = snap.Record
	for _, node := range p.Nodes {
		node.Intent = Keep
	}
	return p.Plan
}

// KeepRecorded is KeepAll for the nodes of the record alone. There must be one.
func KeepRecorded(file *clusterfile.Clusterfile, snap *snapshot.Snapshot) *Plan {
	p := newPlanner(&desired.Cluster{File: file}, snap, Request{})
	p.Record = snap.Record
	for _, recorded := range p.Record.Nodes {
		if i := slices.IndexFunc(p.Nodes, func(n *Node) bool { return n.Name == recorded.Name }); i >= 0 {
			p.Nodes[i].Intent = Keep
		} else {
			p.warn("node " + recorded.Name + " is in the cluster's record, but its machine was not found; it is left out")
		}
	}
	return p.Plan
}
