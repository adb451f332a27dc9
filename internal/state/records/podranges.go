package records

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway/slipway/internal/cluster/subnet"
)

// AssignPodCIDRs gives each node that has none the lowest free range of each pod subnet.
func (r *Record) AssignPodCIDRs(subnets []netip.Prefix, maskSize func(ipv6 bool) int) error {
	var used []netip.Prefix
	for _, node := range r.Nodes {
		used = append(used, node.PodCIDRs...)
	}
	var lacking []*Node
	for i := range r.Nodes {
		if len(r.Nodes[i].PodCIDRs) == 0 {
			lacking = append(lacking, &r.Nodes[i])
		}
	}
	for _, whole := range subnets {
		bits, waiting := maskSize(whole.Addr().Is6()), lacking
		// One pass for all nodes: a search from the start for each takes minutes with thousands.
		for candidate := range subnet.Split(whole, bits) {
			if len(waiting) == 0 {
				break
			}
			if !slices.ContainsFunc(used, candidate.Overlaps) {
				waiting[0].PodCIDRs, waiting = append(waiting[0].PodCIDRs, candidate), waiting[1:]
			}
		}
		if len(waiting) > 0 {
			return fmt.Errorf("network.podSubnet %s has no /%d left for %s: use a larger subnet", whole, bits, waiting[0].Name)
		}
	}
	return nil
}
