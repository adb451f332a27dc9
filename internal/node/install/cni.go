package install

import "net/netip"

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
func cniConfig(podCIDRs []netip.Prefix, mtu int) []byte {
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
	return mustJSON(cniList{CNIVersion: "1.0.0", Name: "slipway", Plugins: []cniPlugin{
		{Type: "ptp", MTU: mtu, IPAM: ipam},
		{Type: "portmap", Backend: "nftables", Capabilities: map[string]bool{"portMappings": true}},
	}})
}
