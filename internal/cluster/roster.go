package cluster

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// remembered bounds Record.Removed.
const remembered = 256

// Request is a command that must mean the same nodes when it is run again.
type Request struct {
	Command string   `json:"command"`
	Nodes   []string `json:"nodes,omitempty"`
}

// Is reports whether the node is a Clusterfile's host.
func (n RecordNode) Is(host clusterfile.Host) bool {
	if host.Container != nil {
		return n.SSH.Address == "" && n.Name == host.Name
	}
	return n.SSH == Login{Address: host.Address, Port: host.Port}
}

// Answers reports whether a user may mean this node by a name, an address, or an address and a port.
func (n RecordNode) Answers(text string) bool {
	if address, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		text = address.String()
	}
	return strings.EqualFold(text, n.Name) || strings.EqualFold(text, n.SSH.Address) || text == net.JoinHostPort(n.SSH.Address, strconv.Itoa(n.SSH.Port)) ||
		slices.ContainsFunc(n.Addresses, func(address netip.Prefix) bool { return address.Addr().String() == text })
}

// Remove moves a node to the Removed ones, and drops what is owed on it.
func (r *Record) Remove(name string) {
	node, found := r.Node(name)
	if !found {
		return
	}
	named := func(n RecordNode) bool { return n.Name == name }
	node.PodCIDRs, node.Leaving = nil, false
	r.Nodes, r.Removed = slices.DeleteFunc(r.Nodes, named), append(slices.DeleteFunc(r.Removed, named), node)
	r.Removed = r.Removed[max(0, len(r.Removed)-remembered):]
	r.Owed = slices.DeleteFunc(r.Owed, func(hook OwedHook) bool { return hook.Node == name })
}
