package install

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// The name and port by which nodes reach the Kubernetes API, unless there is an outside balancer.
const (
	APIName     = "apiserver.cluster.local"
	APIPort     = 6443
	APIEndpoint = APIName + ":6443"
)

// Network is the same for every node of a cluster.
type Network struct {
	// Builtin says that Slipway provides the pod network, and AlwaysTunnel that it uses VXLAN
	// within a subnet too.
	Builtin, AlwaysTunnel      bool
	PodSubnets, ServiceSubnets []netip.Prefix
	// EnforcesPolicy says that the pods' connections need the consent of the enforcer of NetworkPolicy.
	EnforcesPolicy bool
	// VIP is not valid when an outside balancer is used.
	VIP netip.Addr
	// FloatingIP is valid if the masters keep one for clients outside.
	FloatingIP netip.Addr
	// Nodes has every node of the cluster.
	Nodes []Peer
}

// Peer is a node as the network sees it.
type Peer struct {
	Name string
	// Addresses has one for each family, the primary first, with its subnet's prefix length. It
	// is empty in a dry run for a node that does not exist yet.
	Addresses []netip.Prefix
	PodCIDRs  []netip.Prefix
	Master    bool
}

// Address is the node's primary address.
func (p Peer) Address() netip.Addr {
	if len(p.Addresses) == 0 {
		return netip.Addr{}
	}
	return p.Addresses[0].Addr()
}

// balances reports whether the node reaches the API through its own HAProxy.
func (s Spec) balances() bool { return !s.Self.Master && s.Network.VIP.IsValid() }

func hostFile(name, content string) wanted {
	return text(hostDir+"/"+name, 0o644, []byte(content), hostUnit)
}

// networkFiles are read by slipway-host, HAProxy and the CNI plugins.
func (s Spec) networkFiles(known *facts.Facts, dns resolver) []wanted {
	var files []wanted
	var addresses, stub string
	if s.balances() {
		addresses = fmt.Sprintln(netip.PrefixFrom(s.Network.VIP, s.Network.VIP.BitLen()))
		files = append(files, text(haproxyPath, 0o644, s.haproxyConfig(), haproxyUnit))
	}
	if s.Network.Builtin {
		files = append(files, text(cniConfigPath, 0o644, s.cniConfig(known)))
	}
	if dns.stub.IsValid() {
		stub = fmt.Sprintln(dns.stub)
	}
	link, peers := s.tunnel(known)
	return append(append(files, s.ruleFiles(known)...),
		text(ConfigDir+"/resolv.conf", 0o644, dns.config),
		hostFile("hosts", s.hostNames()),
		hostFile("addresses", addresses),
		hostFile("tunnel", link),
		hostFile("peers", peers),
		hostFile("routes", s.routes(known)),
		hostFile("dns-stub", stub),
		hostFile("rules.nft", string(s.packetRules(dns))),
	)
}

// hostNames are the node's lines of /etc/hosts.
func (s Spec) hostNames() string {
	var lines strings.Builder
	add := func(address netip.Addr, names ...string) {
		fmt.Fprintf(&lines, "%s %s # slipway\n", address, strings.Join(names, " "))
	}
	if s.balances() {
		add(s.Network.VIP, APIName)
	} else if s.Network.VIP.IsValid() {
		add(s.Self.Address(), APIName)
	}
	for _, alias := range s.Host.Aliases {
		add(alias.IP, alias.Hostnames...)
	}
	for _, registry := range s.Runtime.Registries {
		if name, _, _ := strings.Cut(registry.Host, ":"); registry.IP.IsValid() {
			add(registry.IP, name)
		}
	}
	return lines.String()
}

func (s Spec) packetRules(dns resolver) []byte {
	var senders []string
	for _, other := range s.tunnelPeers() {
		senders = append(senders, other.Address().String())
	}
	var links []string
	for _, link := range s.Network.podLinks() {
		links = append(links, strings.Replace(link, "+", "*", 1))
	}
	return render("rules.nft.tmpl", struct {
		Network
		PodLinks                  []string
		Address, DNSStub          netip.Addr
		TunnelPeers, TunnelFamily string
		TunnelPort                int
		apiShortcut
	}{s.Network, links, s.Self.AddressLike(netip.IPv4Unspecified()).Addr(), dns.stub, strings.Join(senders, ", "), family(s.Self.Addresses[0]), tunnelPort, s.apiShortcut()})
}

// apiShortcut leads a master's pods from the kubernetes Service to that master's API server.
type apiShortcut struct {
	APIService, OwnPods netip.Prefix
	OwnAPI              netip.AddrPort
}

func (s Spec) apiShortcut() apiShortcut {
	// IPVS takes a packet only after the rule would have.
	if !s.Self.Master || !s.Network.Builtin || s.Kubeadm.Proxy.Mode == "ipvs" {
		return apiShortcut{}
	}
	service := s.Network.ServiceSubnets[0].Masked().Addr().Next()
	for _, pods := range s.Self.PodCIDRs {
		if own := s.Self.AddressLike(service).Addr(); own.IsValid() && pods.Addr().Is4() == service.Is4() {
			return apiShortcut{netip.PrefixFrom(service, service.BitLen()), pods, netip.AddrPortFrom(own, APIPort)}
		}
	}
	return apiShortcut{}
}

func (s Spec) haproxyConfig() []byte {
	var masters []netip.AddrPort
	for _, node := range s.Network.Nodes {
		if node.Master && node.Address().IsValid() {
			masters = append(masters, netip.AddrPortFrom(node.Address(), APIPort))
		}
	}
	return render("haproxy.cfg.tmpl", struct {
		Listen  netip.AddrPort
		Masters []netip.AddrPort
	}{netip.AddrPortFrom(s.Network.VIP, APIPort), masters})
}
