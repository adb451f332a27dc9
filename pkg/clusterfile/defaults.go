package clusterfile

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

// DefaultImage is the base of a new cluster that names none, if the image store has none either.
// It is a release that `make test-latest` has passed.
const DefaultImage = "kubernetes:v1.37.2"

// These are shown where the file is silent, but never stored: ~/.ssh/config may say otherwise.
const (
	defaultSSHUser = "root"
	defaultSSHPort = 22
)

func loopback() netip.Addr { return netip.MustParseAddr("127.0.0.1") }

func (c *Clusterfile) applyDefaults(r *report) {
	s := &c.Spec
	s.Firewall = cmp.Or(s.Firewall, FirewallKeep)
	s.Swap = cmp.Or(s.Swap, SwapOff)
	s.ContainerRuntime.Type = cmp.Or(s.ContainerRuntime.Type, RuntimeContainerd)
	s.ContainerRuntime.DataRoot = cmp.Or(s.ContainerRuntime.DataRoot, s.ContainerRuntime.defaultDataRoot())
	s.ClusterRegistry.Port = cmp.Or(s.ClusterRegistry.Port, defaultRegistryPort)
	s.Network.Encapsulation = cmp.Or(s.Network.Encapsulation, EncapsulationAuto)
	s.Network.CNI = cmp.Or(s.Network.CNI, CNIBuiltin)
	s.Network.PodSubnet = cmp.Or(s.Network.PodSubnet, "100.64.0.0/14")
	s.Network.ServiceSubnet = cmp.Or(s.Network.ServiceSubnet, "10.96.0.0/22")
	s.API.ListenAddress = cmp.Or(s.API.ListenAddress, loopback())
	if s.API.Endpoint == "" {
		s.API.VIP = cmp.Or(s.API.VIP, s.defaultVIP())
	}
	s.PKI.Validity = cmp.Or(s.PKI.Validity, Duration(5*year))
	s.Engine.Cache = cmp.Or(s.Engine.Cache, new(true))
	if !r.given("spec.engine.maxParallelDownloads") {
		s.Engine.MaxParallelDownloads = 3
	}
	for _, group := range s.Hosts {
		if group.Container != nil {
			group.Container.FQDN = strings.ToLower(strings.TrimSuffix(group.Container.FQDN, "."))
		}
	}
	for i := range c.Configs {
		config := &c.Configs[i]
		config.APIVersion, config.Kind = APIVersion, kindConfig
		config.Spec.Strategy = cmp.Or(config.Spec.Strategy, StrategyOverride)
	}
	for i := range c.Plugins {
		c.Plugins[i].APIVersion, c.Plugins[i].Kind = APIVersion, kindPlugin
	}
}

// defaultVIP returns the first of a few fixed addresses that no subnet holds. If they all do,
// validation names the overlap.
func (s *Spec) defaultVIP() netip.Addr {
	candidates := []string{"10.103.97.2", "10.255.97.2", "172.30.97.2", "198.19.97.2"}
	if s.Network.ipv6First() {
		candidates = []string{"fd73:6c69:7077::2", "fd73:6c69:7078::2", "fdf3:6c69:7077::2"}
	}
	subnets := slices.Concat(s.Network.PodPrefixes(), s.Network.ServicePrefixes(), []netip.Prefix{s.Engine.Subnet})
	for _, candidate := range candidates {
		vip := netip.MustParseAddr(candidate)
		if !slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(vip) }) {
			return vip
		}
	}
	return netip.MustParseAddr(candidates[0])
}
