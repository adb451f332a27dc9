package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Node is one machine.
type Node struct {
	Host clusterfile.Host
	// Name is the node's name in Kubernetes. It is empty for an SSH host that neither answers nor is in the record.
	Name   string
	Source Source
	// Power, Disposable, Address, Endpoint and Ports are the driver's. Connected says that commands can be run.
	Power                 infradriver.State
	Disposable, Connected bool
	Address               netip.Addr
	Endpoint              string
	Ports                 infradriver.Ports
	// Err says why the machine cannot be used.
	Err error

	// Facts is nil for a machine that does not answer. SetFacts sets it, and the next three.
	Facts *facts.Facts
	// Inventory is empty unless Claimed, which says that it is this cluster's, or a template's.
	Inventory install.Inventory
	Claimed   bool
	// Reused says that a host which only the record names has gone to another cluster of the same name.
	Reused bool
	// InstalledSince says that the run has installed the node since Facts were gathered.
	InstalledSince bool
	// Object is the API's Node, or nil.
	Object *corev1.Node

	Master

	// The rest is observed only on an Inquiry.
	Disk    storage.OnNode
	DiskErr error
	// Silent says that kubelet was listened for, and not heard.
	Silent      bool
	Examination *Examination
	// Traffic is nil for a node that can run no pod.
	Traffic *Traffic
}

// Source says how a machine came to be observed.
type Source int

// The values of Source.
const (
	// Listed is in the Clusterfile.
	Listed Source = iota
	// Recorded is in the cluster's record.
	Recorded
	// Found is known to the driver.
	Found
)

// Examination is a closer look at a node that holds a part of the cluster.
type Examination struct {
	Inventory install.Inventory
	// Facts answer the inventory's DriftQuestions, unless there is an Err.
	Facts *facts.Facts
	Err   error
	// APIErr says why a master's API server is not ready, and ControllersErr which of its other programs does not run.
	APIErr, ControllersErr error
}

// State sums up what a node is to the cluster.
type State string

// The values of State.
const (
	// Absent is a container that does not exist.
	Absent      State = "absent"
	Stopped     State = "stopped"
	Unreachable State = "unreachable"
	// Bare has nothing of this cluster.
	Bare State = "bare"
	// Installed has the cluster's programs, or some of them, and has not joined.
	Installed State = "installed"
	// Joined has a kubelet that kubeadm has started.
	Joined State = "joined"
	// Lost is a master that has joined, and whose copy of the data cannot be used.
	Lost State = "lost"
)

// State sums the node up.
func (n *Node) State() State {
	switch {
	case n.Power == infradriver.Absent:
		return Absent
	case errors.Is(n.Err, infradriver.ErrUnreachable) || (n.Power == infradriver.Running && !n.Connected):
		return Unreachable
	case n.Power == infradriver.Stopped:
		return Stopped
	case n.Started() && n.Loss != "":
		return Lost
	case n.Started():
		return Joined
	case n.Installed():
		return Installed
	}
	return Bare
}

// SetFacts takes the facts, which may be nil, of a node of the named cluster.
func (n *Node) SetFacts(cluster string, known *facts.Facts) {
	n.Facts, n.Inventory, n.Claimed = known, install.Inventory{}, false
	if known == nil {
		return
	}
	if inventory, found, err := install.ReadInventory(known); found && err == nil && (inventory.Cluster == cluster || inventory.Cluster == "") {
		n.Inventory, n.Claimed = inventory, true
	}
}

// Label stands for the node in events and errors. Unlike its Name, it is known from the start.
func (n *Node) Label() string { return n.Host.String() }

// NameOrLabel is how results name the node.
func (n *Node) NameOrLabel() string { return cmp.Or(n.Name, n.Label()) }

// Login is how the record knows an SSH host. It is zero for a container.
func (n *Node) Login() records.Login {
	return records.Login{Address: n.Host.Address, Port: n.Host.Port}
}

// Has reports whether the node is known to have something at path.
func (n *Node) Has(path string) bool { return n.Facts != nil && n.Facts.Has(path) }

// LacksAny reports whether the node is not known to have all the paths.
func (n *Node) LacksAny(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return !n.Has(path) })
}

// IsUsableMaster reports whether the node is a master that has no Err.
func (n *Node) IsUsableMaster() bool { return n.Host.IsMaster() && n.Err == nil }

// GetsOtherPorts reports whether the Clusterfile asks a container for other ports than it publishes.
func (n *Node) GetsOtherPorts() bool { return n.Ports.Outdated && n.Source == Listed && n.Err == nil }

// Installed reports whether the cluster has begun to install the node.
func (n *Node) Installed() bool { return n.Inventory.Cluster != "" }

// Started reports whether kubeadm has started the node's kubelet, so that it may have stored something.
func (n *Node) Started() bool { return n.Has(install.KubeletConfig) }

// Joined reports whether that kubelet has its credentials too.
func (n *Node) Joined() bool { return n.Started() && n.Has(KubeletConf) }

// RunsKubelet reports whether kubelet's unit is active.
func (n *Node) RunsKubelet() bool { return n.Facts != nil && n.Facts.Units[install.KubeletUnit].Active }

// RunsRegistry reports whether the node has the registry's unit.
func (n *Node) RunsRegistry() bool {
	return n.Facts != nil && n.Facts.Units[install.RegistryUnit] != facts.Unit{}
}

// Holds reports whether the machine has, or may have, a part of the cluster.
func (n *Node) Holds() bool {
	switch {
	case n.Disposable:
		return n.Power != infradriver.Absent
	case n.Facts == nil || n.InstalledSince:
		return true
	case n.Claimed:
		return n.Installed() && !n.Reused
	}
	_, _, err := install.ReadInventory(n.Facts)
	return err != nil
}

// Clean reports whether the machine has answered, and belongs to no cluster.
func (n *Node) Clean() bool {
	if n.Facts == nil || n.Claimed {
		return false
	}
	_, found, _ := install.ReadInventory(n.Facts)
	return !found
}

// IsNodeOf reports whether the machine that answered is this very node of the record's cluster.
func (n *Node) IsNodeOf(record *records.Record) bool {
	return n.Claimed && n.Inventory.UID == record.UID && n.Inventory.Node == n.Name
}

// IsOtherMachineThan reports whether "this machine" is not the one that the record means by it, as on a colleague's laptop.
func (n *Node) IsOtherMachineThan(recorded records.Node) bool {
	return n.Host.Driver == clusterfile.DriverLocal && n.Facts != nil && !n.Claimed && len(recorded.Addresses) > 0 &&
		!slices.ContainsFunc(recorded.Addresses, func(own netip.Prefix) bool { return n.Facts.HasAddress(own.Addr()) })
}

// MayStillRun reports whether a kubelet of this name may be at work, whatever the machine has said.
func (n *Node) MayStillRun() bool { return kube.Ready(n.Object) && !n.Silent }

// CheckRole returns an error if a node of the cluster is listed in another role than it has.
func CheckRole(isMaster, listedAsMaster bool) error {
	if isMaster == listedAsMaster {
		return nil
	}
	role := map[bool]string{true: "a master", false: "a worker"}
	return fmt.Errorf("this node is %s, and the Clusterfile lists it as %s: correct the addresses or the roles there. "+
		"A node cannot gain or lose the master role but by `slipway scale-down` and `slipway scale-up`", role[isMaster], role[listedAsMaster])
}
