package plan

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestPreflightOfAGPUNode(t *testing.T) {
	bare := &base.Base{Payload: &image.Payload{}}
	withDriver := &base.Base{Payload: &image.Payload{Files: []image.File{{Path: install.NVIDIAInstaller}}}}
	for _, test := range []struct {
		from   *base.Base
		change func(*facts.Facts)
		want   string
	}{
		{withDriver, func(*facts.Facts) {}, ""},
		{bare, func(*facts.Facts) {}, "add nvidia/driver.run"},
		{bare, func(f *facts.Facts) { f.NVIDIA = facts.NVIDIA{Works: true, SecureBoot: true} }, ""},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Device = false }, "no NVIDIA GPU"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Silent = true }, "no answer"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Loaded = true }, "reboot the node"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Headers = false }, "headers of kernel 6.1.0"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Compiler = false }, "gcc and make"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.Nouveau = true }, "blacklist"},
		{withDriver, func(f *facts.Facts) { f.NVIDIA.SecureBoot = true }, "Secure Boot"},
		{withDriver, func(f *facts.Facts) { f.SharedKernel = true }, "is a container"},
		{withDriver, func(f *facts.Facts) { f.SharedKernel, f.NVIDIA = true, facts.NVIDIA{Device: true, Loaded: true} }, ""},
	} {
		known := &facts.Facts{Kernel: "6.1.0", NVIDIA: facts.NVIDIA{Device: true, Headers: true, Compiler: true}}
		test.change(known)
		p, node := &planner{Plan: &Plan{Cluster: &desired.Cluster{Base: test.from}}}, &Node{Node: &snapshot.Node{Facts: known}}
		if problems := checkGPU(p, node); len(problems) > 0 {
			t.Errorf("a node without gpu: %v", problems)
		}
		node.Host.GPU = clusterfile.GPUNvidia
		if err := errors.Join(checkGPU(p, node)...); (err == nil) != (test.want == "") || (err != nil && !strings.Contains(err.Error(), test.want)) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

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
		node := &Node{Node: &snapshot.Node{Facts: &facts.Facts{Routes: []facts.Route{{Prefix: netip.MustParsePrefix("0.0.0.0/0"), Link: test.defaultLink}}}}}
		node.Address, _ = netip.ParseAddr(test.reached)
		for entry := range strings.FieldsSeq(test.links) {
			link, prefix, _ := strings.Cut(entry, "=")
			node.Facts.Addresses = append(node.Facts.Addresses, facts.Address{Prefix: netip.MustParsePrefix(prefix), Link: link})
		}
		if test.given != "" {
			node.Host.NodeIPs = []netip.Addr{netip.MustParseAddr(test.given)}
		}
		recorded, _ := netip.ParsePrefix(test.recorded)
		err := node.chooseAddresses(clusterfile.Network{ServiceSubnet: test.services}, []netip.Prefix{recorded})
		if got := fmt.Sprint(node.Addresses, err); !strings.Contains(got, test.want) || (err == nil) != strings.HasSuffix(test.want, "]") {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestTheWaiversAreThoseThatAClusterfileMayName(t *testing.T) {
	waivers := []string{"addresses", "floating-ip", "machine-id"} // of the nodes together
	for _, check := range nodeChecks() {
		if check.waiver != "" {
			waivers = append(waivers, check.waiver)
		}
	}
	if waivers = slices.Compact(slices.Sorted(slices.Values(waivers))); !slices.Equal(waivers, clusterfile.Checks()) {
		t.Errorf("the checks have %q, and clusterfile.Checks %q", waivers, clusterfile.Checks())
	}
}
