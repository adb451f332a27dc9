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

func (c *CNI) parse(text string) error { return choose(c, "pod network", text, cniNames()) }

// Encapsulation says when the builtin pod network tunnels its packets.
type Encapsulation string

// The choices of encapsulation.
const (
	EncapsulationAuto  Encapsulation = "auto"  // only between subnets
	EncapsulationVXLAN Encapsulation = "vxlan" // between any two nodes
)

func encapsulationNames() []string {
	return []string{string(EncapsulationAuto), string(EncapsulationVXLAN)}
}

func (e *Encapsulation) parse(text string) error {
	return choose(e, "encapsulation", text, encapsulationNames())
}

// NetworkPolicy says whether the builtin pod network enforces the objects of that kind.
type NetworkPolicy string

// The values of NetworkPolicy.
const (
	PolicyEnforce NetworkPolicy = "enforce"
	PolicyOff     NetworkPolicy = "off"
)

func policyNames() []string { return []string{string(PolicyEnforce), string(PolicyOff)} }

func (p *NetworkPolicy) parse(text string) error { return choose(p, "policy", text, policyNames()) }

// ipv6First reports whether the cluster's primary family is IPv6.
func (n Network) ipv6First() bool {
	services := n.ServicePrefixes()
	return len(services) > 0 && services[0].Addr().Is6()
}

// lacksFamily reports whether the subnets are sound and none is of the family of ip.
func (n Network) lacksFamily(ip netip.Addr) bool {
	pods := n.PodPrefixes()
	return len(pods) == 1 && pods[0].Addr().Is4() != ip.Is4()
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
	endpointPath      = "spec.api.endpoint"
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
		if pods[0].prefix.Addr().Is4() != services[0].prefix.Addr().Is4() || len(services) != len(pods) {
			r.add(blame(services[0], pods[0], r), "the pod subnets (%s) must have the IP families of the service subnets (%s), in the same order",
				s.Network.PodSubnet, s.Network.ServiceSubnet)
		}
	}

	for _, subnet := range services {
		validateServiceSize(subnet.prefix, r)
	}
	if s.Network.CNI == CNINone && s.Network.Encapsulation != EncapsulationAuto {
		r.add("spec.network.encapsulation", "applies only to the builtin pod network; remove it, or cni: none")
	}
	validateChoice(s.Network.Policy, "policy", policyNames(), "spec.network.policy", r)
	if s.Network.CNI == CNINone && s.Network.Policy == PolicyEnforce {
		r.add("spec.network.policy", "applies only to the builtin pod network; remove it, or cni: none")
	}

	taken := slices.Concat(pods, services)
	var balancer []reservation // it may be one of the hosts
	if s.API.Endpoint != "" {
		if endpoint, err := netip.ParseAddrPort(s.API.Endpoint); err == nil && !r.failed(endpointPath) {
			balancer = []reservation{{endpointPath, netip.PrefixFrom(endpoint.Addr(), endpoint.Addr().BitLen())}}
		}
	} else if vip := s.API.VIP; !vip.IsGlobalUnicast() && !vip.IsLinkLocalUnicast() {
		r.add(vipPath, "%s is not an address that pods can reach; choose an unused private one", vip)
	} else if !r.failed(vipPath) {
		taken = append(taken, reservation{vipPath, netip.PrefixFrom(vip, vip.BitLen())})
	}
	taken = append(taken, s.reserveFloatingIP(r)...)
	all := taken
	if s.Engine.Subnet.IsValid() {
		all = append(slices.Clip(taken), reservation{engineSubnetPath, s.Engine.Subnet})
	}
	for i, later := range all {
		refuseOverlap(later, all[:i], r)
	}
	for _, address := range balancer {
		refuseOverlap(address, taken, r)
	}
	return taken
}

func refuseOverlap(later reservation, others []reservation, r *report) {
	for _, earlier := range others {
		if later.prefix.Overlaps(earlier.prefix) {
			path := blame(later, earlier, r)
			r.addAt(r.line(path), path, "%s overlaps %s; set one of them to addresses outside the other", later, earlier)
		}
	}
}

// validateServiceSize applies kubeadm's bounds. Cluster DNS takes the tenth address.
func validateServiceSize(subnet netip.Prefix, r *report) {
	const fewestBits, mostBits = 4, 20
	length := subnet.Addr().BitLen()
	if bits := length - subnet.Bits(); bits < fewestBits || bits > mostBits {
		r.add(serviceSubnetPath, "Kubernetes takes a service subnet from /%d to /%d, not %s", length-mostBits, length-fewestBits, subnet)
	}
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
