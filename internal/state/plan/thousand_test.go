package plan_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const dualStack = `podSubnet: "100.64.0.0/14,fd00:64::/48", serviceSubnet: "10.96.0.0/22,fd00:96::/112"`

// specOf has three masters, and workers to make up count.
func specOf(count int, network string) string {
	addresses := []string{"198.18.0.1"}
	for len(addresses) < count {
		addresses = append(addresses, netip.MustParseAddr(addresses[len(addresses)-1]).Next().String())
	}
	return fmt.Sprintf("network: {%s}, hosts: [{roles: [master], ips: [%s]}, {roles: [node], ips: [%s]}]",
		network, strings.Join(addresses[:3], ", "), strings.Join(addresses[3:], ", "))
}

// manyHosts have names that are as long as a name can be.
func manyHosts(w fake.Workshop, count int, network string) *fake.Cluster {
	c := w.Bare(specOf(count, network), "")
	for i, node := range c.Nodes {
		node.Name, node.Address = fmt.Sprintf("n%062d", i), netip.MustParseAddr(node.Host.Address)
		node.Facts.Modules[install.TunnelModule] = true
		node.Facts.Addresses = []facts.Address{
			{Prefix: netip.PrefixFrom(node.Address, 19), Link: "eth0", MTU: 1500},
			{Prefix: netip.MustParsePrefix(fmt.Sprintf("2001:db8:1111:2222:3333:4444:5555:%x/64", 0x1000+i)), Link: "eth0", MTU: 1500},
		}
	}
	return c
}

// lastNodeOf returns the plan's record, and what its last worker gets.
func lastNodeOf(t *testing.T, c *fake.Cluster) ([]byte, *fake.Node) {
	made := c.MustPlan()
	last, node := made.Nodes[len(made.Nodes)-1], &fake.Node{Disk: map[string][]byte{}}
	installation, err := install.NewPlan(made.Spec(last.Node, made.Record), last.Facts)
	fake.Must(t, err)
	fake.Must(t, installation.Apply(t.Context(), node, &fake.Reporter{}))
	return made.Record.Encode(), node
}

func TestAThousandNodesFit(t *testing.T) {
	const nodes, others = 1000, 999
	w := fake.New(t)
	for network, want := range map[string]struct{ families, peers int }{
		"":                                   {1, 0},
		dualStack:                            {2, 0},
		"encapsulation: vxlan":               {1, others},
		dualStack + ", encapsulation: vxlan": {2, 2 * others},
	} {
		record, large := lastNodeOf(t, manyHosts(w, nodes, network))
		_, small := lastNodeOf(t, manyHosts(w, 4, network))
		count := func(node *fake.Node, file, text string) int {
			return strings.Count(string(node.Disk[install.ConfigDir+"/host/"+file]), text)
		}
		t.Logf("{%s}: the record has %d KiB", network, len(record)>>10)
		if len(record) > corev1.MaxSecretSize/2 {
			t.Errorf("{%s}: the record takes more than half of a Secret", network)
		}
		if routes, peers := count(large, "routes", " via "), count(large, "peers", "\n"); routes != want.families*others || peers != want.peers {
			t.Errorf("{%s}: %d routes and %d peers", network, routes, peers)
		}
		// The nodes are the elements of one set, so no packet passes more rules than in a small cluster.
		if rules, usual := count(large, "rules.nft", "\n"), count(small, "rules.nft", "\n"); rules != usual || (want.peers > 0 && count(large, "rules.nft", " 198.18.") != others) {
			t.Errorf("{%s}: the packet rules have %d lines, not %d, or lack a node", network, rules, usual)
		}
		if count(large, "sysctls", "gc_thresh3") != want.families || count(small, "sysctls", "gc_thresh") != 0 {
			t.Errorf("{%s}: only the large cluster needs room for more neighbours, in each family", network)
		}
		// Linux limits an argument's length.
		if got, usual := len(strings.Join(large.Commands, " ")), len(strings.Join(small.Commands, " ")); got != usual {
			t.Errorf("{%s}: the commands grow with the cluster, from %d to %d bytes", network, usual, got)
		}
	}
}

func TestTooManyNodesAreRefusedBeforeAnyChange(t *testing.T) {
	w := fake.New(t)
	fake.WantError(t, "the default pod subnet, full", manyHosts(w, 1024, "").Refusal(), "")
	_, err := w.Resolve(specOf(1025, ""), "")
	fake.WantError(t, "the default pod subnet", err, "has no /24 left")
	fake.WantError(t, "the record, nearly full", manyHosts(w, 2000, "podSubnet: 100.64.0.0/10").Refusal(), "")
	fake.WantError(t, "the record", manyHosts(w, 2500, "podSubnet: 100.64.0.0/10").Refusal(), "the record of these 2500 nodes")
	_, err = clusterfile.FromFlags("demo", nil, "198.18.0.1", "198.18.4.1-198.18.7.232,198.18.8.1-198.18.11.232,198.18.12.1-198.18.15.232,198.18.16.1-198.18.19.232,198.18.20.1-198.18.23.232")
	fake.WantError(t, "the Clusterfile", err, "limit of 5000 hosts")
}
