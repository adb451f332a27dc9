// Package snapshot describes a cluster as it was observed. Package observe makes snapshots; packages
// plan and health decide from them.
package snapshot

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Snapshot is a cluster at one moment. It holds no connection, and nothing changes it.
type Snapshot struct {
	// Nodes has the Clusterfile's hosts in their order, and then the cluster's other machines.
	Nodes []*Node
	// Leader is the master that is fittest to work through. It is nil if no master is known.
	Leader *Node
	// Authority is nil unless the Leader has the cluster's CA.
	Authority *pki.Authority
	// Record is the newest sound copy, or nil. SecretErr says that the API's copy is damaged.
	Record    *records.Record
	SecretErr error
	// Err says why the masters could not be read.
	Err error

	API          API
	Etcd         Etcd
	Volumes      Volumes
	Applications Applications
	// IgnoredPolicies names the NetworkPolicy objects of a cluster that ignores them unasked. They are observed with its traffic.
	IgnoredPolicies []string
}

// API is what the Leader's API server says.
type API struct {
	// Answers says that it is ready, has the cluster's data, and has listed the Nodes. Err is why a ready one has not.
	Answers bool
	Err     error
	Nodes   []corev1.Node
}

// Etcd is observed only on an Inquiry.
type Etcd struct {
	// Problems are the faults in its data that no node's Loss describes. They name nodes by their labels.
	Problems problem.List
	// Listed says that the members have been asked for. With an external etcd there are none.
	Listed  bool
	Members []etcd.Member
	Err     error
}

// Volumes are those that are tied to nodes. They are observed only on an Inquiry.
type Volumes struct {
	Listed bool
	All    []storage.Volume
	Err    error
}

// Applications are observed only on an Inquiry.
type Applications struct {
	Listed bool
	All    []readiness.Seen
	Err    error
	// InUse are the container images of all pods. They are listed only if an application has spent any, or may.
	InUse []string
	// Surveys are those that were asked for, by the application's name.
	Surveys map[string]removal.Survey
}

// Named returns the application of that name, or nil.
func (a Applications) Named(name string) *readiness.Seen {
	if i := slices.IndexFunc(a.All, func(seen readiness.Seen) bool { return seen.Name == name }); i >= 0 {
		return &a.All[i]
	}
	return nil
}

// Inquiry asks for the parts of a Snapshot that take time to observe.
type Inquiry struct {
	// Data has each etcd member read all its data, and compares the results. AwaitStarting first
	// gives an etcd that is starting the time to show whether its data is of use.
	Data, AwaitStarting bool
	EtcdMembers         bool
	// Drift examines each node that holds a part of the cluster.
	Drift bool
	// Traffic sends some from a pod's network on each node.
	Traffic bool
	// Disks, if it is not nil, has the volumes listed, and chooses the nodes whose disks are compared with them.
	Disks func(*Node, []storage.Volume) bool
	// Applications has their objects read, and Removals what some of those hold and own.
	Applications bool
	Removals     []removal.Goal
	// Heartbeats, if it is not nil, chooses the nodes whose kubelets are listened for.
	Heartbeats func(*Node) bool
}

// Exists reports whether any machine has, or may have, a part of the cluster.
func (s *Snapshot) Exists() bool { return slices.ContainsFunc(s.Nodes, (*Node).Holds) }

// Asleep reports whether the record cannot be read until a stopped master has been started.
func (s *Snapshot) Asleep() bool {
	return s.Authority == nil && slices.ContainsFunc(s.Nodes, func(n *Node) bool {
		return n.Source == Listed && n.Host.IsMaster() && n.Power == infradriver.Stopped
	})
}

// Node returns the machine of that name, or nil.
func (s *Snapshot) Node(name string) *Node {
	if i := slices.IndexFunc(s.Nodes, func(n *Node) bool { return n.Name == name }); i >= 0 {
		return s.Nodes[i]
	}
	return nil
}

// Object returns the API's Node of that name, or nil.
func (s *Snapshot) Object(name string) *corev1.Node {
	if i := slices.IndexFunc(s.API.Nodes, func(n corev1.Node) bool { return n.Name == name }); i >= 0 {
		return &s.API.Nodes[i]
	}
	return nil
}

// Lost returns the masters whose copy of the data cannot be used.
func (s *Snapshot) Lost() []*Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *Node) bool { return n.Loss == "" })
}

// LostWith returns the data that only the named nodes have, in the API and on their disks.
func (s *Snapshot) LostWith(names []string) ([]storage.Volume, error) {
	if !s.Volumes.Listed {
		return nil, cmp.Or(s.Volumes.Err, errors.New("the volumes are not known, since the API does not answer"))
	}
	volumes := slices.Clone(s.Volumes.All)
	var failures []error
	for _, node := range s.Nodes {
		if slices.Contains(names, node.Name) {
			volumes, failures = append(volumes, node.Disk.Unnamed...), append(failures, node.DiskErr)
		}
	}
	return storage.LostWith(volumes, names), errors.Join(failures...)
}

// Unlisted is a node that the record has and the Clusterfile lacks, and how to open it.
type Unlisted struct {
	Host clusterfile.Host
	// Goes says that it is to be removed, and so must not lead.
	Goes bool
}
