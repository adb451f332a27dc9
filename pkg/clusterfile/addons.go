package clusterfile

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/subnet"
)

// The add-ons' names as applications, which are those of their images without a tag.
const (
	IngressAddon      = "slipway/ingress"
	LoadBalancerAddon = "slipway/load-balancer"
	MetricsAddon      = "slipway/metrics"
)

const balancerAddressesPath = "spec.addons.loadBalancer.addresses"

// AddressRange is the addresses from First to Last.
type AddressRange struct{ First, Last netip.Addr }

// String is as the file spells it.
func (a AddressRange) String() string {
	if a.First == a.Last {
		return a.First.String()
	}
	return a.First.String() + "-" + a.Last.String()
}

// Contains reports whether the range has the address.
func (a AddressRange) Contains(address netip.Addr) bool {
	return a.Overlaps(AddressRange{address, address})
}

// Overlaps reports whether the two have an address in common.
func (a AddressRange) Overlaps(other AddressRange) bool {
	return a.First.Compare(other.Last) <= 0 && other.First.Compare(a.Last) <= 0
}

func rangeOf(prefix netip.Prefix) AddressRange {
	return AddressRange{prefix.Masked().Addr(), subnet.Last(prefix)}
}

func (a *AddressRange) parse(text string) error {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	// What does not parse is refused below, as no usable address.
	a.First, _ = netip.ParseAddr(strings.TrimSpace(first))
	a.Last, _ = netip.ParseAddr(strings.TrimSpace(last))
	if strings.Contains(text, "/") {
		prefix, err := parseSubnet(text)
		if err != nil {
			return err
		}
		*a = rangeOf(prefix)
	}
	usable := func(address netip.Addr) bool {
		return address.IsGlobalUnicast() && !address.Is4In6() && address.Zone() == ""
	}
	switch {
	case !usable(a.First) || !usable(a.Last) || a.First.Is4() != a.Last.Is4():
		return fmt.Errorf("%s is not an address that a Service can have, a range such as 192.0.2.200-192.0.2.220, or a subnet", quote(text))
	case a.Last.Less(a.First):
		return fmt.Errorf("%s ends before it begins: write the lower address first", quote(text))
	}
	return nil
}

// Versions has an entry for each add-on that is on, by its name. An entry is empty if the file leaves the version open.
func (a Addons) Versions() map[string]string {
	versions := map[string]string{}
	if a.Ingress != nil {
		versions[IngressAddon] = a.Ingress.Version
	}
	if a.LoadBalancer != nil {
		versions[LoadBalancerAddon] = a.LoadBalancer.Version
	}
	if a.Metrics != nil {
		versions[MetricsAddon] = a.Metrics.Version
	}
	return versions
}

// validateAddons takes the subnets that the cluster has for itself.
func (c *Clusterfile) validateAddons(reserved []reservation, r *report) {
	addons := c.Spec.Addons
	for _, each := range [][2]string{{IngressAddon, "ingress"}, {LoadBalancerAddon, "loadBalancer"}, {MetricsAddon, "metrics"}} {
		name, path := each[0], "spec.addons."+each[1]
		if version := addons.Versions()[name]; version != "" {
			if _, err := fullImageName(name + ":" + version); err != nil || strings.ContainsAny(version, "@/") {
				r.add(path+".version", "%s is not the tag of an image; `slipway image ls` shows those of %s", quote(version), name)
			}
		}
		for i, image := range c.Spec.Image {
			if full, _ := fullImageName(image); strings.HasPrefix(full, "docker.io/"+name+":") {
				r.add(item("spec.image", i), "%s is an add-on; turn it on with %s instead", name, path)
			}
		}
	}
	if addons.LoadBalancer != nil && !r.failed(balancerAddressesPath) {
		c.validateBalancerAddresses(reserved, r)
	}
}

func (c *Clusterfile) validateBalancerAddresses(reserved []reservation, r *report) {
	all := c.Spec.Addons.LoadBalancer.Addresses
	if len(all) == 0 && slices.ContainsFunc(c.Spec.Hosts, func(group HostGroup) bool { return group.Container == nil }) {
		r.add("spec.addons.loadBalancer", "needs addresses unless all nodes are containers; give unused ones on the hosts' network, as in {addresses: [192.0.2.200-192.0.2.220]}")
	}
	if endpoint, err := netip.ParseAddrPort(c.Spec.API.Endpoint); err == nil {
		reserved = append(slices.Clip(reserved), reservation{endpointPath, netip.PrefixFrom(endpoint.Addr(), endpoint.Addr().BitLen())})
	}
	for i, addresses := range all {
		path := item(balancerAddressesPath, i)
		if r.failed(path) || !addresses.First.IsValid() {
			continue
		}
		if at := slices.IndexFunc(all[:i], addresses.Overlaps); at >= 0 {
			r.add(path, "%s overlaps %s; list each address once", addresses, all[at])
		} else if at := slices.IndexFunc(reserved, func(each reservation) bool { return addresses.Overlaps(rangeOf(each.prefix)) }); at >= 0 {
			r.add(path, "%s overlaps %s; choose unused addresses on the nodes' own network", addresses, reserved[at])
		} else if c.Spec.Network.lacksFamily(addresses.First) {
			r.add(path, "%s is of an IP family that the cluster's subnets lack", addresses)
		}
	}
}
