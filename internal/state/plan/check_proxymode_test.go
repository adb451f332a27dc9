package plan_test

import (
	"testing"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestWhatElseRunsOnTheNodesDecidesTheProxyMode(t *testing.T) {
	const noCNI = "network: {cni: none}, "
	w := fake.New(t)
	for name, test := range map[string]struct {
		spec, nft         string
		running, noTables bool
		want              string
	}{
		"the builtin network":        {nft: "1.1.1", want: "nftables"},
		"another network":            {spec: noCNI, want: "iptables"},
		"one that is already there":  {spec: noCNI, running: true, want: "nftables"},
		"a kernel without iptables":  {spec: noCNI, noTables: true, want: "nftables"},
		"rules that crash the proxy": {nft: "1.1.3", want: "iptables"},
	} {
		c := w.Bare(test.spec+fake.TwoHosts, "")
		if test.running {
			c = w.Running(test.spec+fake.TwoHosts, "")
		}
		c.Wanted.Base.ProxyModes, c.Nodes[1].Facts.NFTVersion = []string{"nftables", "iptables", "ipvs"}, test.nft
		c.Nodes[0].Facts.Modules[install.IPTablesModule], c.Nodes[1].Facts.Modules[install.IPTablesModule] = true, !test.noTables
		if got := c.MustPlan().Record.ProxyMode; got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestHostPortsNeedOneOfTheirBackends(t *testing.T) {
	w := fake.New(t)
	for hasIPTables, want := range map[bool]string{true: "", false: "host ports need iptables"} {
		c := w.Bare(fake.TwoHosts, "")
		known := c.Nodes[1].Facts
		c.Wanted.Base.ProxyModes, known.UnsetOptions, known.Programs["iptables"] = []string{"nftables", "iptables"}, []string{"CONFIG_NFT_FIB_IPV4"}, hasIPTables
		fake.WantError(t, want, c.Refusal(), want)
	}
}

func TestANodeOnWhichKubeProxyWouldCrashIsRefused(t *testing.T) {
	c := fake.New(t).Bare(fake.TwoHosts, "")
	c.Nodes[1].Facts.NFTVersion = "1.1.3"
	c.Wanted.Base.Repository = "registry.k8s.io"
	fake.WantError(t, "with upstream's base", c.Refusal(), "has written: use Kubernetes 1.35.12")
	c.Wanted.Base.Repository = "slipway.local"
	fake.WantError(t, "with a base from a folder", c.Refusal(), "give the base iptables mode")
}
