package install

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// ruleFiles tell slipway-host of the packet rules that lie outside its own table.
func (s Spec) ruleFiles(known *facts.Facts) []wanted {
	var portmap string
	if s.Network.Builtin {
		portmap = s.hostPortBackend(known) + "\n"
	}
	return []wanted{
		hostFile("forwarded", s.forwarded()), hostFile("kube-proxy", s.proxyRules()), hostFile("portmap", portmap), hostFile("policy.nft", s.policyRules()),
	}
}

// forwarded lists, in the words of iptables, what must pass a FORWARD chain. Another pod network sees to that itself.
func (s Spec) forwarded() string {
	if !s.Network.Builtin {
		return ""
	}
	var lines strings.Builder
	first, last := s.Kubeadm.NodePorts()
	for _, pods := range s.Network.PodSubnets {
		// A node port may lead to another node's own address.
		fmt.Fprintf(&lines, "%[1]s -s %[2]s\n%[1]s -d %[2]s\n%[1]s -m conntrack --ctstate DNAT --ctorigdstport %[3]d:%[4]d\n", family(pods), pods, first, last)
	}
	return lines.String()
}

// proxyRules has a line for each family: kube-proxy's mode, and the port of its metrics. In IPVS mode it needs no help.
func (s Spec) proxyRules() string {
	mode := s.Kubeadm.Proxy.Mode
	if s.Kubeadm.Cluster.Proxy.Disabled || (mode != "nftables" && mode != "iptables") {
		return ""
	}
	port := uint16(10249)
	if place, err := netip.ParseAddrPort(s.Kubeadm.Proxy.MetricsBindAddress); err == nil {
		port = place.Port()
	}
	var lines strings.Builder
	for _, services := range s.Network.ServiceSubnets {
		fmt.Fprintln(&lines, family(services), mode, port)
	}
	return lines.String()
}
