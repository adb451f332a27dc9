package records

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// remembered bounds Record.Removed.
const remembered = 256

// Request is a command that must mean the same nodes when it is run again.
type Request struct {
	Command string   `json:"command"`
	Nodes   []string `json:"nodes,omitempty"`
}

// Answers reports whether a user may mean this node by a name, an address, or an address and a port.
func (n Node) Answers(text string) bool {
	if address, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		text = address.String()
	}
	return strings.EqualFold(text, n.Name) || strings.EqualFold(text, n.SSH.Address) || text == net.JoinHostPort(n.SSH.Address, strconv.Itoa(n.SSH.Port)) ||
		slices.ContainsFunc(n.Addresses, func(address netip.Prefix) bool { return address.Addr().String() == text })
}

// Remove moves a node to the Removed ones, and drops what is pending on it.
func (r *Record) Remove(name string, cleaned bool) {
	node, found := r.Node(name)
	if !found {
		return
	}
	node.Uncleaned = !cleaned
	r.Remember(node)
	r.Nodes = slices.DeleteFunc(r.Nodes, func(n Node) bool { return n.Name == name })
	r.Pending = slices.DeleteFunc(r.Pending, func(hook PendingHook) bool { return hook.Node == name })
}

// Remember adds a node to the Removed ones. When they are too many, one that cannot return is dropped first.
func (r *Record) Remember(node Node) {
	node.PodCIDRs, node.Leaving, node.Volumes = nil, false, nil
	r.Removed = append(slices.DeleteFunc(slices.Clone(r.Removed), func(n Node) bool { return n.Name == node.Name }), node)
	if len(r.Removed) > remembered {
		oldest := max(0, slices.IndexFunc(r.Removed[:remembered], func(n Node) bool { return !n.Uncleaned }))
		r.Removed = slices.Delete(r.Removed, oldest, oldest+1)
	}
}

// Refused names the nodes that may not register: those that are leaving, or were removed and not added again.
func (r *Record) Refused() (names []string) {
	for _, node := range slices.Concat(r.Nodes, r.Removed) {
		if now, member := r.Node(node.Name); !member || now.Leaving {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unrecorded describes the Nodes that the record lacks.
func (r *Record) Unrecorded(nodes []corev1.Node) (unrecorded []Node) {
	for _, node := range nodes {
		if _, recorded := r.Node(node.Name); recorded || r == nil {
			continue
		}
		if i := slices.IndexFunc(r.Removed, func(n Node) bool { return n.Name == node.Name }); i >= 0 {
			unrecorded = append(unrecorded, r.Removed[i])
			continue
		}
		found := Node{Name: node.Name, Roles: []clusterfile.Role{clusterfile.RoleNode}}
		if _, master := node.Labels["node-role.kubernetes.io/control-plane"]; master {
			found.Roles = []clusterfile.Role{clusterfile.RoleMaster}
		}
		for _, given := range node.Status.Addresses {
			if address, err := netip.ParseAddr(given.Address); err == nil {
				found.Addresses = append(found.Addresses, netip.PrefixFrom(address, address.BitLen()))
			}
		}
		unrecorded = append(unrecorded, found)
	}
	return unrecorded
}

// PendingOn returns the hooks of an action that have yet to run on a node.
func (r *Record) PendingOn(node string, action clusterfile.Action) []PendingHook {
	return slices.DeleteFunc(slices.Clone(r.Pending), func(hook PendingHook) bool { return hook.Node != node || hook.Action != action })
}
