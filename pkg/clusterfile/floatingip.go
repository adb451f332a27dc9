package clusterfile

import (
	"net/netip"
	"slices"
)

const floatingIPPath = "spec.api.floatingIP"

// reserveFloatingIP checks what can be told of the address without a look at the masters.
func (s *Spec) reserveFloatingIP(r *report) []reservation {
	ip := s.API.FloatingIP
	switch {
	case !ip.IsValid():
	case !ip.IsGlobalUnicast():
		r.add(floatingIPPath, "%s is not an address that clients can reach; choose an unused one of the masters' network", ip)
	case s.API.Endpoint != "":
		r.add(floatingIPPath, "takes the place of an outside balancer; remove this or %s%s. To give the address a name, use spec.api.certSANs", endpointPath, r.seeAlso(endpointPath))
	case slices.ContainsFunc(s.Hosts, func(g HostGroup) bool { return g.Container != nil && slices.Contains(g.Roles, RoleMaster) }):
		r.add(floatingIPPath, "is for masters with a network of their own; those in containers publish the API on spec.api.listenAddress, so remove this")
	case s.Network.lacksFamily(ip):
		r.add(floatingIPPath, "%s is of an IP family that the cluster's subnets lack; choose an address of theirs, or make the cluster dual-stack", ip)
	default:
		return []reservation{{floatingIPPath, netip.PrefixFrom(ip, ip.BitLen())}}
	}
	return nil
}
