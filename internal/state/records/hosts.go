package records

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// hostKey tells hosts apart: by their login, or by name if they have none.
type hostKey struct {
	login Login
	name  string
}

func newHostKey(login Login, name string) hostKey {
	if login.Address == "" {
		return hostKey{name: name}
	}
	return hostKey{login: login}
}

func keyOf(host clusterfile.Host) hostKey {
	return newHostKey(Login{Address: host.Address, Port: host.Port}, host.Name)
}

// Is reports whether the node is a Clusterfile's host.
func (n Node) Is(host clusterfile.Host) bool { return newHostKey(n.SSH, n.Name) == keyOf(host) }

// Hosts finds nodes by a Clusterfile's hosts, without a search for each.
type Hosts struct{ nodes map[hostKey]Node }

// HostsOf indexes the nodes.
func HostsOf(nodes []Node) Hosts { return HostsWhere(nodes, func(Node) bool { return true }) }

// HostsNamed indexes the nodes that have one of the names.
func HostsNamed(nodes []Node, names []string) Hosts {
	wanted := sets.New(names...)
	return HostsWhere(nodes, func(node Node) bool { return wanted.Has(node.Name) })
}

// HostsWhere indexes the nodes that pass the test.
func HostsWhere(nodes []Node, test func(Node) bool) Hosts {
	index := make(map[hostKey]Node, len(nodes))
	for _, node := range slices.Backward(nodes) {
		if test(node) {
			index[newHostKey(node.SSH, node.Name)] = node
		}
	}
	return Hosts{index}
}

// Node returns the first node that is the host.
func (h Hosts) Node(host clusterfile.Host) Node { return h.nodes[keyOf(host)] }

// Has reports whether one of the nodes is the host.
func (h Hosts) Has(host clusterfile.Host) bool {
	_, found := h.nodes[keyOf(host)]
	return found
}
