package addon

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway/slipway/internal/cluster/subnet"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// listed returns the load balancer's addresses as the Clusterfile has them.
func listed(addons clusterfile.Addons) []clusterfile.AddressRange {
	if balancer := addons.LoadBalancer; balancer != nil {
		return balancer.Addresses
	}
	return nil
}

// Addresses returns those that the load balancer hands out in a cluster of these nodes.
func Addresses(file *clusterfile.Clusterfile, nodes []records.Node) (all []clusterfile.AddressRange) {
	if !LoadBalancer().IsOn(file) {
		return nil
	}
	all = slices.Clone(listed(file.Spec.Addons))
	if first := slices.IndexFunc(nodes, func(n records.Node) bool { return len(n.Addresses) > 0 }); len(all) == 0 && first >= 0 {
		for _, address := range nodes[first].Addresses {
			all = append(all, endOf(address))
		}
	}
	// A subnet such as 192.0.2.240/28 ends in its network's broadcast address, which no Service can have.
	for _, node := range nodes {
		for _, address := range node.Addresses {
			for i, each := range all {
				if each.First != each.Last && each.First == address.Masked().Addr() {
					all[i].First = each.First.Next()
				}
				if all[i].First != each.Last && each.Last == subnet.Last(address) {
					all[i].Last = each.Last.Prev()
				}
			}
		}
	}
	return all
}

// endOf returns the last 32 addresses of a network, or a quarter of a small one. Containers get theirs from its start.
func endOf(network netip.Prefix) clusterfile.AddressRange {
	last := subnet.Last(network)
	bits := min(max(last.BitLen()-5, network.Bits()+2), last.BitLen())
	return clusterfile.AddressRange{First: netip.PrefixFrom(last, bits).Masked().Addr(), Last: last}
}

// Within reports whether a network has all of the addresses.
func Within(addresses clusterfile.AddressRange, network netip.Prefix) bool {
	return network.Contains(addresses.First) && network.Contains(addresses.Last)
}

// pool is addresses that the same nodes announce.
type pool struct {
	Name      string   `json:"name"`
	Addresses []string `json:"addresses"`
	// Nodes is empty for all.
	Nodes []string `json:"nodes"`
}

// pools keeps a node from announcing an address of another subnet than its own, where nobody would hear it.
func pools(file *clusterfile.Clusterfile, nodes []records.Node) []pool {
	const everywhere = "slipway"
	all := []pool{}
	for _, addresses := range Addresses(file, nodes) {
		// A name that passed from one subnet to another would take the first one's addresses from their Services.
		name, near := everywhere, []string{}
		for _, node := range nodes {
			if i := slices.IndexFunc(node.Addresses, func(network netip.Prefix) bool { return Within(addresses, network) }); i >= 0 {
				name, near = fmt.Sprintf("%s-%x", everywhere, node.Addresses[i].Masked().Addr().AsSlice()), append(near, node.Name)
			}
		}
		if len(near) == len(nodes) {
			name, near = everywhere, []string{}
		}
		at := slices.IndexFunc(all, func(p pool) bool { return slices.Equal(p.Nodes, near) })
		if at < 0 {
			at, all = len(all), append(all, pool{Name: name, Nodes: near})
		}
		all[at].Addresses = append(all[at].Addresses, addresses.First.String()+"-"+addresses.Last.String())
	}
	return all
}
