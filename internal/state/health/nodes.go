package health

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Status sums a node up in a word.
type Status string

// The values of Status, which package processor explains.
const (
	Ready       Status = "Ready"
	NotReady    Status = "NotReady"
	NotJoined   Status = "NotJoined"
	Unknown     Status = "Unknown"
	Unreachable Status = "Unreachable"
	Stopped     Status = "Stopped"
	Unrecorded  Status = "Unrecorded"
	Absent      Status = "Absent"
)

// Entry joins what the driver, the record and the API each know of a node.
type Entry struct {
	Name    string
	Status  Status
	Roles   []clusterfile.Role
	Address string
	// Machine is nil for a node that only the record or the API has.
	Machine *snapshot.Node
}

// Nodes lists the snapshot's machines in their order, and then the nodes that have none.
func Nodes(snap *snapshot.Snapshot) (entries []Entry) {
	listed := map[string]bool{}
	for _, node := range snap.Nodes {
		recorded, _ := snap.Record.Node(node.Name)
		entry := Entry{node.NameOrLabel(), statusOf(snap, node), node.Host.Roles, cmp.Or(primaryAddress(recorded), node.Host.Address), node}
		if entry.Address == "" && node.Address.IsValid() {
			entry.Address = node.Address.String()
		}
		entries, listed[entry.Name] = append(entries, entry), true
	}
	add := func(nodes []records.Node, status Status) {
		for _, node := range nodes {
			if !listed[node.Name] {
				entries = append(entries, Entry{Name: node.Name, Status: status, Roles: node.Roles, Address: primaryAddress(node)})
			}
		}
	}
	if snap.Record != nil {
		add(snap.Record.Nodes, Absent)
		add(snap.Record.Unrecorded(snap.API.Nodes), Unrecorded)
	}
	return entries
}

func statusOf(snap *snapshot.Snapshot, node *snapshot.Node) Status {
	_, recorded := snap.Record.Node(node.Name)
	switch state := node.State(); {
	case snap.Record != nil && !recorded && node.Object != nil:
		return Unrecorded
	case state == snapshot.Absent || !node.Holds():
		return Absent
	case state == snapshot.Unreachable:
		return Unreachable
	case state == snapshot.Stopped:
		return Stopped
	case !snap.API.Answers:
		return Unknown
	case kube.Ready(node.Object):
		return Ready
	case kube.Registered(node.Object):
		return NotReady
	}
	return NotJoined
}

func primaryAddress(node records.Node) string {
	if len(node.Addresses) == 0 {
		return ""
	}
	return node.Addresses[0].Addr().String()
}

func (r *Report) checkNodes(snap *snapshot.Snapshot) {
	record := snap.Record
	for _, node := range Nodes(snap) {
		_, recorded := record.Node(node.Name)
		if node.Machine != nil && node.Machine.GetsOtherPorts() {
			r.addDrift(node.Name, "the container publishes other ports than the Clusterfile lists")
		}
		switch {
		case node.Status == Ready, node.Status == Unknown: // the latter is the API's problem
		case node.Status == Unrecorded:
			flag := map[bool]string{true: "--masters", false: "--nodes"}[slices.Contains(node.Roles, clusterfile.RoleMaster)]
			r.addf(Node, node.Name, "this Node is not in the cluster's record, so its pods may have no network; `slipway scale-down %s %s` removes it", flag, node.Name)
		case node.Status == Stopped && node.Machine.Err == nil:
			r.addf(Node, node.Name, "the container is stopped; `slipway start` starts it")
		case node.Status == Absent && record != nil && !recorded:
			r.addf(Node, node.Name, "the node is in the Clusterfile but not in the cluster; `slipway apply` adds it")
		case node.Status == Absent:
			r.addDrift(node.Name, "the node is gone, or has been wiped")
		case node.Status == NotJoined:
			r.addDrift(node.Name, "the node has not joined")
		case node.Status == NotReady:
			r.addf(Node, node.Name, "the node is not Ready")
		default:
			r.addf(Node, node.Name, "the node is %s: %v", node.Status, node.Machine.Err)
		}
	}
}

// checkConditions finds what keeps pods off a Node that is Ready.
func (r *Report) checkConditions(nodes []corev1.Node) {
	troubles := []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}
	for _, node := range nodes {
		for _, condition := range node.Status.Conditions {
			if condition.Status == corev1.ConditionTrue && slices.Contains(troubles, condition.Type) {
				r.addf(Node, node.Name, "the node has the condition %s, and gets no new pods", condition.Type)
			}
		}
		if kube.CordonedForUpgrade(&node) {
			r.addDrift(node.Name, "a reboot or an upgrade has left the node cordoned")
		} else if node.Spec.Unschedulable {
			r.Warnings = append(r.Warnings, node.Name+" is cordoned, and gets no new pods until `slipway node resume "+node.Name+"`")
		}
	}
	if len(nodes) > 0 && !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return !node.Spec.Unschedulable }) {
		r.addf(Node, "", "every node is cordoned, so no pod can start")
	}
}
