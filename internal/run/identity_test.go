package run

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestChooseAddresses(t *testing.T) {
	const (
		v4, v6   = "10.96.0.0/22", "fd00:96::/112"
		twoLinks = "eth0=192.0.2.5/24 eth1=198.51.100.5/24"
		both     = twoLinks + " eth0=2001:db8::5/64 eth1=2001:db8:1::5/64"
		outside  = "203.0.113.9"
	)
	for name, test := range map[string]struct{ services, links, reached, defaultLink, given, recorded, want string }{
		"the one reached":        {services: v4, links: twoLinks, reached: "198.51.100.5", defaultLink: "eth0", want: "[198.51.100.5/24]"},
		"the one recorded":       {services: v4, links: twoLinks, reached: "192.0.2.5", recorded: "198.51.100.5/24", want: "[198.51.100.5/24]"},
		"the one given":          {services: v4, links: twoLinks, reached: "192.0.2.5", recorded: "192.0.2.5/24", given: "198.51.100.5", want: "[198.51.100.5/24]"},
		"given and absent":       {services: v4, links: twoLinks, given: outside, want: "(it has 192.0.2.5, 198.51.100.5): correct nodeIPs"},
		"NAT, a default route":   {services: v4, links: twoLinks, reached: outside, defaultLink: "eth1", want: "[198.51.100.5/24]"},
		"NAT, one likely":        {services: v4, links: "lo=203.0.113.1/32 slipway0=100.64.0.0/32 eth0=192.0.2.5/24", reached: outside, want: "[192.0.2.5/24]"},
		"NAT, no telling":        {services: v4, links: twoLinks, reached: outside, want: "cannot tell which"},
		"dual stack":             {services: v4 + "," + v6, links: both, reached: "198.51.100.5", want: "[198.51.100.5/24 2001:db8:1::5/64]"},
		"IPv6 first, over IPv4":  {services: v6 + "," + v4, links: both, reached: "198.51.100.5", want: "[2001:db8:1::5/64 198.51.100.5/24]"},
		"dual stack, one family": {services: v4 + "," + v6, links: twoLinks, reached: "192.0.2.5", want: "[] the node's IPv6 address: cannot tell which to use (it has none)"},
	} {
		member := &Member{Machine: &infradriver.Machine{}, Facts: &facts.Facts{Routes: []facts.Route{{Prefix: netip.MustParsePrefix("0.0.0.0/0"), Link: test.defaultLink}}}}
		member.Address, _ = netip.ParseAddr(test.reached)
		for entry := range strings.FieldsSeq(test.links) {
			link, prefix, _ := strings.Cut(entry, "=")
			member.Facts.Addresses = append(member.Facts.Addresses, facts.Address{Prefix: netip.MustParsePrefix(prefix), Link: link})
		}
		if test.given != "" {
			member.Host.NodeIPs = []netip.Addr{netip.MustParseAddr(test.given)}
		}
		recorded, _ := netip.ParsePrefix(test.recorded)
		err := member.ChooseAddresses(clusterfile.Network{ServiceSubnet: test.services}, []netip.Prefix{recorded})
		if got := fmt.Sprint(member.Addresses, err); !strings.Contains(got, test.want) || (err == nil) != strings.HasSuffix(test.want, "]") {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
