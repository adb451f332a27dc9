package plan_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestWhatANodeDependsOnMustLieOutsideTheSubnets(t *testing.T) {
	inPods := netip.MustParseAddr("100.64.9.9")
	resolver := func(path, address string) func(*facts.Facts) {
		return func(f *facts.Facts) { f.Contents[path] = []byte("nameserver " + address + "\n") }
	}
	resolves := func(name string) func(*facts.Facts) {
		return func(f *facts.Facts) { f.Resolved = map[string][]netip.Addr{name: {inPods}} }
	}
	nothing := func(*facts.Facts) {}
	w := fake.New(t)
	for name, test := range map[string]struct {
		spec   string
		change func(*facts.Facts)
		want   string
	}{
		"DNS elsewhere":       {"", resolver("/etc/resolv.conf", "192.0.2.53"), ""},
		"DNS among pods":      {"", resolver("/etc/resolv.conf", "100.64.9.9"), "DNS server 100.64.9.9 lies in the cluster's subnet 100.64.0.0/14"},
		"DNS among Services":  {"", resolver("/run/systemd/resolve/resolv.conf", "10.96.0.53"), "change network.serviceSubnet"},
		"cluster DNS itself":  {"", resolver("/etc/resolv.conf", "10.96.0.10"), ""},
		"a gateway":           {"", func(f *facts.Facts) { f.Gateways = []netip.Addr{inPods} }, "gateway 100.64.9.9"},
		"the host's proxy":    {"", func(f *facts.Facts) { f.Proxy = map[string]string{"HTTPS_PROXY": "http://me:pw@100.64.9.9:3128"} }, "node's proxy 100.64.9.9 lies"},
		"an exception to it":  {"", func(f *facts.Facts) { f.Proxy = map[string]string{"NO_PROXY": "100.64.9.9"} }, ""},
		"the file's proxy":    {"env: [http_proxy=proxy.test:3128], ", resolves("proxy.test"), "proxy proxy.test (100.64.9.9)"},
		"a registry's name":   {"registries: [{host: 'r.test:5000'}], ", resolves("r.test"), "registry r.test (100.64.9.9)"},
		"a name that is set":  {"registries: [{host: r.test, ip: 192.0.2.50}], ", resolves("r.test"), ""},
		"a mirror's alias":    {"registries: [{host: r.test, mirrors: ['http://m.test']}], hostAliases: [{ip: 100.64.9.9, hostnames: [m.test]}], ", nothing, "mirror m.test"},
		"an outside balancer": {"api: {endpoint: 'lb.test:6443'}, ", resolves("lb.test"), "API balancer lb.test"},
	} {
		bare := w.Bare(test.spec+fake.TwoHosts, "")
		test.change(bare.Leader.Facts)
		fake.WantError(t, name, bare.Refusal(), test.want)
		for asked := range bare.Leader.Facts.Resolved {
			if got := slices.Contains(plan.Questions(bare.Wanted).Names, asked); got != (test.want != "") {
				t.Errorf("%s: the nodes are asked for %s: %t", name, asked, got)
			}
		}
	}
}

func TestAnInstalledNodeIsNotRefusedForSubnetsThatCannotChange(t *testing.T) {
	c := fake.New(t).Running(fake.TwoHosts, "")
	c.Leader.Facts.Gateways = []netip.Addr{netip.MustParseAddr("100.64.1.0")}
	fake.WantError(t, "running", c.Refusal(), "")
}
