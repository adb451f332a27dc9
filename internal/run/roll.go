package run

import "github.com/slipway/slipway/internal/node/revision"

// Roll is a running node's way to other versions or kubeadm settings.
type Roll struct {
	From, To revision.Revision
	// Missing are the static pods that a master has lost.
	Missing []string
	// Mends says that the master only has drift, which would stand in the others' way.
	Mends bool
	// Protects says that etcd restarts to get the flag that keeps it from founding a cluster, and
	// OnlyProtects that nothing else changes.
	Protects, OnlyProtects bool
	// Written is what Slipway has written to the node, once the member's own tasks have found that out.
	Written revision.Digests
	// Resumed says that an earlier run has begun the cluster's upgrade.
	Resumed bool
	// Turn orders the masters, and the workers. Nodes with the same one go together.
	Turn int
}

// Upgrades reports whether there is a roll, and it brings other programs.
func (r *Roll) Upgrades() bool { return r != nil && len(r.From.Upgrades(r.To)) > 0 }
