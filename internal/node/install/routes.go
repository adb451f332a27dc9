package install

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

const (
	tunnelLink = "slipway0"
	tunnelPort = 8472
	tunnelID   = 171
)

// OwnsLink reports whether Slipway made the network interface.
func OwnsLink(name string) bool { return name == tunnelLink }

// AddressLike returns the node's address in the family of other.
func (p Peer) AddressLike(other netip.Addr) netip.Prefix {
	for _, address := range p.Addresses {
		if address.Addr().Is4() == other.Is4() {
			return address
		}
	}
	return netip.Prefix{}
}

// Tunnelled reports whether pod traffic between two nodes needs VXLAN: a router between them
// would not know pod addresses. Both ends come to the same answer.
func (n Network) Tunnelled(a, b Peer) bool {
	if !n.Builtin || a.Name == b.Name || len(a.Addresses) == 0 || len(b.Addresses) == 0 {
		return false
	}
	return n.AlwaysTunnel || slices.ContainsFunc(a.Addresses, func(ours netip.Prefix) bool {
		theirs := b.AddressLike(ours.Addr())
		return !ours.Contains(theirs.Addr()) || !theirs.Contains(ours.Addr())
	})
}

func (s Spec) tunnelPeers() []Peer {
	return slices.DeleteFunc(slices.Clone(s.Network.Nodes), func(other Peer) bool { return !s.Network.Tunnelled(s.Self, other) })
}

// tunnelMAC follows from the name, so that every node knows every other's without asking.
func tunnelMAC(node Peer) net.HardwareAddr {
	sum := sha256.Sum256([]byte(node.Name))
	return append(net.HardwareAddr{0x02}, sum[:5]...)
}

// podMTU leaves room for the tunnel's headers, if the node has a tunnel.
func (s Spec) podMTU(known *facts.Facts) int {
	own, _ := known.Link(s.Self.Address())
	switch {
	case len(s.tunnelPeers()) == 0:
		return own.MTU
	case s.Self.Address().Is4():
		return own.MTU - 50
	}
	return own.MTU - 70
}

// tunnel returns the commands that make the VXLAN link, and a line for each address behind it.
// A node's end has the first address of its pod range, which the CNI plugins never hand out.
func (s Spec) tunnel(known *facts.Facts) (link, peers string) {
	others := s.tunnelPeers()
	if len(others) == 0 {
		return "", ""
	}
	link = fmt.Sprintf("link add %s address %s mtu %d type vxlan id %d local %s dstport %d nolearning\n",
		tunnelLink, tunnelMAC(s.Self), s.podMTU(known), tunnelID, s.Self.Address(), tunnelPort)
	for _, pods := range s.Self.PodCIDRs {
		link += fmt.Sprintf("address add %s dev %s", netip.PrefixFrom(pods.Addr(), pods.Addr().BitLen()), tunnelLink)
		if pods.Addr().Is6() {
			link += " nodad"
		}
		link += "\n"
	}
	link += "link set " + tunnelLink + " up\n"
	var lines strings.Builder
	for _, other := range others {
		for _, pods := range other.PodCIDRs {
			fmt.Fprintln(&lines, pods.Addr(), tunnelMAC(other), other.Address())
		}
	}
	return link, lines.String()
}

// routes lists the way to Services and to each other node's pods, in the words of `ip route`.
func (s Spec) routes(known *facts.Facts) string {
	linkFor := func(subnet netip.Prefix) string {
		own, _ := known.Link(s.Self.AddressLike(subnet.Addr()).Addr())
		return own.Link
	}
	var routes strings.Builder
	// A connection needs a route before kube-proxy sees it, and a closed network may have no default one.
	for _, services := range s.Network.ServiceSubnets {
		fmt.Fprintf(&routes, "%s dev %s\n", services, linkFor(services))
	}
	for _, other := range s.Network.Nodes {
		if !s.Network.Builtin || other.Name == s.Self.Name || len(other.Addresses) == 0 {
			continue
		}
		for _, pods := range other.PodCIDRs {
			if s.Network.Tunnelled(s.Self, other) {
				fmt.Fprintf(&routes, "%s via %s dev %s\n", pods, pods.Addr(), tunnelLink)
			} else {
				fmt.Fprintf(&routes, "%s via %s dev %s\n", pods, other.AddressLike(pods.Addr()).Addr(), linkFor(pods))
			}
		}
	}
	return routes.String()
}
