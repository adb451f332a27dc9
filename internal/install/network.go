package install

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/facts"
)

// The name and port by which every node reaches the Kubernetes API.
const (
	APIName     = "apiserver.cluster.local"
	APIPort     = 6443
	APIEndpoint = APIName + ":6443"
)

// networkFiles are read by slipway-host, HAProxy and the CNI plugins.
func (s Spec) networkFiles(known *facts.Facts) []wanted {
	resolver := podResolver(known, s.Self.Address)
	api, addresses := s.Self.Address, ""
	var files []wanted
	if !s.Self.Master {
		api = s.Network.VIP
		addresses = fmt.Sprintln(netip.PrefixFrom(api, api.BitLen()))
		files = append(files, text(ConfigDir+"/haproxy.cfg", 0o644, s.haproxyConfig(), haproxyUnit))
	}
	if s.Network.Builtin {
		own, _ := known.Link(s.Self.Address)
		files = append(files, text(cniConfigPath, 0o644, cniConfig(s.Self.PodCIDRs, own.MTU)))
	}
	sysctls, stub := "net/ipv4/ip_forward 1\n", ""
	if resolver.stub.IsValid() {
		sysctls += "net/ipv4/conf/all/route_localnet 1\n"
		stub = fmt.Sprintln(resolver.stub)
	}
	rules := render("rules.nft.tmpl", struct {
		Network
		Address, DNSStub netip.Addr
	}{s.Network, s.Self.Address, resolver.stub})

	host := func(name, content string) wanted { return text(hostDir+"/"+name, 0o644, []byte(content), hostUnit) }
	return append(files,
		text(ConfigDir+"/resolv.conf", 0o644, resolver.config),
		host("hosts", fmt.Sprintf("%s %s # slipway\n", api, APIName)),
		host("sysctls", sysctls),
		host("addresses", addresses),
		host("routes", s.routes(known)),
		host("dns-stub", stub),
		host("rules.nft", string(rules)),
	)
}

func (s Spec) haproxyConfig() []byte {
	var masters []netip.AddrPort
	for _, node := range s.Network.Nodes {
		if node.Master {
			masters = append(masters, netip.AddrPortFrom(node.Address, APIPort))
		}
	}
	return render("haproxy.cfg.tmpl", struct {
		Listen  netip.AddrPort
		Masters []netip.AddrPort
	}{netip.AddrPortFrom(s.Network.VIP, APIPort), masters})
}

// routes lists the way to each other node's pods, in the words of `ip route`.
func (s Spec) routes(known *facts.Facts) string {
	if !s.Network.Builtin {
		return ""
	}
	own, _ := known.Link(s.Self.Address)
	var routes strings.Builder
	for _, node := range s.Network.Nodes {
		if node.Name == s.Self.Name {
			continue
		}
		for _, pods := range node.PodCIDRs {
			fmt.Fprintf(&routes, "%s via %s dev %s\n", pods, node.Address, own.Link)
		}
	}
	return routes.String()
}
