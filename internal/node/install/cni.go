package install

import (
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

const cniVersion, cniNetwork = "1.0.0", "slipway"

type cniList struct {
	CNIVersion string      `json:"cniVersion"`
	Name       string      `json:"name"`
	Plugins    []cniPlugin `json:"plugins"`
}

type cniPlugin struct {
	Type         string          `json:"type"`
	MTU          int             `json:"mtu,omitempty"`
	IPAM         *cniIPAM        `json:"ipam,omitempty"`
	Backend      string          `json:"backend,omitempty"`
	Capabilities map[string]bool `json:"capabilities,omitempty"`
}

type cniIPAM struct {
	Type    string       `json:"type"`
	DataDir string       `json:"dataDir"`
	Ranges  [][]cniRange `json:"ranges"`
	Routes  []cniRoute   `json:"routes"`
}

type cniRange struct {
	Subnet netip.Prefix `json:"subnet"`
}

type cniRoute struct {
	Destination string `json:"dst"`
}

// cniConfig gives each pod a routed link of its own. Unlike a bridge, that needs neither
// br_netfilter nor hairpin mode for Services to work.
func (s Spec) cniConfig(known *facts.Facts) []byte {
	return mustJSON(cniList{CNIVersion: cniVersion, Name: cniNetwork, Plugins: []cniPlugin{
		{Type: "ptp", MTU: s.podMTU(known), IPAM: leases(s.Self.PodCIDRs)},
		{Type: "portmap", Backend: s.hostPortBackend(known), Capabilities: map[string]bool{"portMappings": true}},
	}})
}

// hostPortBackend follows kube-proxy away from nftables, since portmap needs much the same of the kernel.
// It runs the host's own iptables, which no base brings.
func (s Spec) hostPortBackend(known *facts.Facts) string {
	if mode := s.Kubeadm.Proxy.Mode; (mode == "iptables" || mode == "ipvs") && known.Programs["iptables"] {
		return "iptables"
	}
	return "nftables"
}

// LeaseConfig lets host-local lease an address beside those of a node's pods. It is one line.
func LeaseConfig(podCIDRs []netip.Prefix) string {
	config := mustJSON(map[string]any{"cniVersion": cniVersion, "name": cniNetwork, "ipam": leases(podCIDRs)})
	return strings.Join(strings.Fields(string(config)), "")
}

func leases(podCIDRs []netip.Prefix) *cniIPAM {
	// Leases in /run go with the pods that a reboot ends.
	ipam := &cniIPAM{Type: "host-local", DataDir: "/run/cni-ipam"}
	for _, pods := range podCIDRs {
		everywhere := "0.0.0.0/0"
		if pods.Addr().Is6() {
			everywhere = "::/0"
		}
		ipam.Ranges = append(ipam.Ranges, []cniRange{{pods}})
		ipam.Routes = append(ipam.Routes, cniRoute{everywhere})
	}
	return ipam
}
