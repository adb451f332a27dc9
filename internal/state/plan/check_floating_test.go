package plan_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func floatingAt(address string) string {
	return "api: {floatingIP: " + address + "}, hosts: [{roles: [master], ips: [192.0.2.2, 192.0.2.3]}, {roles: [node], ips: [192.0.2.4]}]"
}

func giveAddress(c *fake.Cluster, node int, prefix, link string) {
	known := c.Nodes[node].Facts
	known.Addresses = append(known.Addresses, facts.Address{Prefix: netip.MustParsePrefix(prefix), Link: link})
}

func TestFloatingAddressesThatWillNotDo(t *testing.T) {
	w := fake.New(t, base.KeepalivedProgram)
	for name, test := range map[string]struct {
		address string
		change  func(*fake.Cluster)
		want    string
	}{
		"on the nodes' network": {"192.0.2.9", nil, ""},
		"on none":               {"198.51.100.9", nil, "is on no network of this master (it has 192.0.2.0/24)"},
		"on a second one of all masters": {"198.51.100.9", func(c *fake.Cluster) {
			giveAddress(c, 0, "198.51.100.2/24", "eth1")
			giveAddress(c, 1, "198.51.100.3/24", "bond0.7")
		}, ""},
		"on that of one master": {"198.51.100.9", func(c *fake.Cluster) { giveAddress(c, 0, "198.51.100.2/24", "eth1") }, "192.0.2.3: api.floatingIP 198.51.100.9 is on no network"},
		"for broadcast":         {"192.0.2.255", nil, "stands for the whole network"},
		"of the network":        {"192.0.2.0", nil, "stands for the whole network"},
		"of a worker":           {"192.0.2.9", func(c *fake.Cluster) { giveAddress(c, 2, "192.0.2.9/32", "eth0") }, "192.0.2.4: api.floatingIP 192.0.2.9 is in use"},
		"of the gateway":        {"192.0.2.1", func(c *fake.Cluster) { c.Leader.Facts.Gateways = []netip.Addr{netip.MustParseAddr("192.0.2.1")} }, "it is this host's gateway"},
		"on an odd link":        {"192.0.2.9", func(c *fake.Cluster) { c.Leader.Facts.Addresses[0].Link = "a#b" }, `cannot use a link named "a#b"`},
	} {
		c := w.Bare(floatingAt(test.address), "")
		if test.change != nil {
			test.change(c)
		}
		fake.WantError(t, name, c.Refusal(), test.want)
	}
}

func TestOnlyAFloatingAddressNeedsKeepalived(t *testing.T) {
	w := fake.New(t)
	_, err := w.Resolve(floatingAt("192.0.2.9"), "")
	fake.WantError(t, "with one", err, "api.floatingIP needs keepalived, which kubernetes:v1.34.3 lacks: set SLIPWAY_MIRROR_DEBIAN")
	fake.WantError(t, "without", w.Bare(fake.TwoHosts, "").Refusal(), "")
}

func TestOnlyANewFloatingAddressIsProbed(t *testing.T) {
	w := fake.New(t, base.KeepalivedProgram)
	const probed = "&{192.0.2.2 eth0}"
	want := func(name string, c *fake.Cluster, probe string) {
		t.Helper()
		if got := fmt.Sprint(c.MustPlan().FloatingProbe); got != probe {
			t.Errorf("%s: got %s, want %s", name, got, probe)
		}
	}
	c := w.Bare(floatingAt("192.0.2.9"), "")
	want("a new cluster", c, probed)
	c.Request.Waived = []string{"floating-ip"}
	want("waived", c, "<nil>")

	c = w.Running(floatingAt("192.0.2.9"), "")
	want("the recorded one", c, "<nil>")
	c.Edit(floatingAt("192.0.2.10"), "")
	want("another", c, probed)
	if warnings := fmt.Sprint(c.MustPlan().Warnings); !strings.Contains(warnings, "gives up the floating address 192.0.2.9") {
		t.Errorf("the warnings are %s", warnings)
	}
	c.Nodes[1].Facts.Contents["/etc/slipway/keepalived.conf"] = []byte("192.0.2.10/32 dev eth0\n")
	giveAddress(c, 1, "192.0.2.10/32", "eth0")
	want("one that a run which was cut off has set up", c, "<nil>")
}
