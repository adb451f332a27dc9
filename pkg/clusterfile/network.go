package clusterfile

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// CNI says who provides the pod network.
type CNI string

// The providers of the pod network.
const (
	CNIBuiltin CNI = "builtin" // Slipway
	CNINone    CNI = "none"    // an application image, or the user
)

func cniNames() []string { return []string{string(CNIBuiltin), string(CNINone)} }

func (c *CNI) parse(text string) error {
	if !slices.Contains(cniNames(), text) {
		return unknown("pod network", text, cniNames())
	}
	*c = CNI(text)
	return nil
}

// PodPrefixes returns the pod subnet, or both of a dual-stack cluster, primary first.
func (n Network) PodPrefixes() []netip.Prefix {
	subnets, _ := parseSubnets(n.PodSubnet) // loading has refused bad ones
	return subnets
}

// ServicePrefixes returns the service subnet, or both of a dual-stack cluster, primary first.
func (n Network) ServicePrefixes() []netip.Prefix {
	subnets, _ := parseSubnets(n.ServiceSubnet) // loading has refused bad ones
	return subnets
}

func parseSubnet(text string) (netip.Prefix, error) {
	subnet, err := netip.ParsePrefix(text)
	if err != nil || subnet.Addr().Is4In6() {
		return netip.Prefix{}, fmt.Errorf("%s is not a subnet such as 10.244.0.0/16", quote(text))
	}
	if subnet != subnet.Masked() {
		return netip.Prefix{}, fmt.Errorf("%s has host bits set; did you mean %s?", subnet, subnet.Masked())
	}
	return subnet, nil
}

func parseSubnets(text string) ([]netip.Prefix, error) {
	var subnets []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		subnet, err := parseSubnet(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		subnets = append(subnets, subnet)
	}
	if len(subnets) > 2 || len(subnets) == 2 && subnets[0].Addr().Is4() == subnets[1].Addr().Is4() {
		return nil, fmt.Errorf("%s must be one subnet, or an IPv4 and an IPv6 one", quote(text))
	}
	return subnets, nil
}

const (
	podSubnetPath     = "spec.network.podSubnet"
	serviceSubnetPath = "spec.network.serviceSubnet"
	engineSubnetPath  = "spec.engine.subnet"
	vipPath           = "spec.api.vip"
)

// reservation is a range of addresses that a field takes for itself.
type reservation struct {
	path   string
	prefix netip.Prefix
}

func (res reservation) String() string {
	if res.prefix.IsSingleIP() {
		return fmt.Sprintf("%s (%s)", res.path, res.prefix.Addr())
	}
	return fmt.Sprintf("%s (%s)", res.path, res.prefix)
}

// validateNetwork puts the subnets in canonical form and returns the addresses
// that the cluster takes, which no host may have.
func (s *Spec) validateNetwork(r *report) []reservation {
	pods := reserveSubnets(&s.Network.PodSubnet, podSubnetPath, r)
	services := reserveSubnets(&s.Network.ServiceSubnet, serviceSubnetPath, r)
	if len(pods) > 0 && len(services) > 0 {
		if pods[0].prefix.Addr().Is4() != services[0].prefix.Addr().Is4() || len(services) > len(pods) {
			r.add(blame(services[0], pods[0], r), "the pod subnets (%s) must have the IP families of the service subnets (%s), in the same order",
				s.Network.PodSubnet, s.Network.ServiceSubnet)
		}
	}

	taken := slices.Concat(pods, services)
	if vip := s.API.VIP; !vip.IsGlobalUnicast() && !vip.IsLinkLocalUnicast() {
		r.add(vipPath, "%s is not an address that pods can reach; choose an unused private one", vip)
	} else if !r.failed(vipPath) {
		taken = append(taken, reservation{vipPath, netip.PrefixFrom(vip, vip.BitLen())})
	}
	all := taken
	if s.Engine.Subnet.IsValid() {
		all = append(slices.Clip(taken), reservation{engineSubnetPath, s.Engine.Subnet})
	}
	for i, later := range all {
		for _, earlier := range all[:i] {
			if later.prefix.Overlaps(earlier.prefix) {
				path := blame(later, earlier, r)
				r.addAt(r.line(path), path, "%s overlaps %s; set one of them to addresses outside the other", later, earlier)
			}
		}
	}
	return taken
}

func reserveSubnets(text *string, path string, r *report) []reservation {
	subnets, err := parseSubnets(*text)
	if err != nil {
		r.add(path, "%v", err)
	}
	if r.failed(path) {
		return nil
	}
	var (
		reserved []reservation
		spelt    []string
	)
	for _, subnet := range subnets {
		reserved = append(reserved, reservation{path, subnet})
		spelt = append(spelt, subnet.String())
	}
	*text = strings.Join(spelt, ",")
	return reserved
}

// blame picks, of two fields in conflict, one that is in the file rather than a default.
func blame(a, b reservation, r *report) string {
	if r.given(a.path) {
		return a.path
	}
	return b.path
}
