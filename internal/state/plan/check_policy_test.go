package plan_test

import (
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const policyOff = "network: {policy: off}, "

func TestAKernelThatCannotEnforcePolicyIsRefused(t *testing.T) {
	queue, nft, iptables := install.QueueModule, install.NFTQueueModule, install.IPTablesQueueModule
	w := fake.New(t, fakebase.Enforcer()...)
	for name, test := range map[string]struct {
		spec       string
		container  bool
		has, unset []facts.Module
		want       string
	}{
		"a usual kernel":              {has: []facts.Module{queue, nft, iptables}},
		"one with iptables' target":   {has: []facts.Module{queue, iptables}},
		"one with no way to a queue":  {has: []facts.Module{queue}, want: "lacks nft_queue: install that module, or set network.policy: off"},
		"one with no queue":           {has: []facts.Module{nft}, want: "lacks nfnetlink_queue"},
		"turned off":                  {spec: policyOff},
		"another pod network":         {spec: "network: {cni: none}, "},
		"a container that cannot see": {container: true, unset: []facts.Module{nft}},
		"one that can":                {container: true, unset: []facts.Module{nft, iptables}, want: "lacks nft_queue"},
	} {
		c := w.Bare(test.spec+fake.TwoHosts, "")
		for _, node := range c.Nodes {
			node.Facts.SharedKernel = test.container
			for _, module := range test.has {
				node.Facts.Modules[module.Name] = true
			}
			for _, module := range test.unset {
				node.Facts.UnsetOptions = append(node.Facts.UnsetOptions, "CONFIG_"+module.Option)
			}
		}
		fake.WantError(t, name, c.Refusal(), test.want)
	}
}

func TestABaseWithoutTheEnforcerNeverOpensAClusterUnasked(t *testing.T) {
	w := fake.New(t)
	_, err := w.Resolve("network: {policy: enforce}, "+fake.TwoHosts, "")
	fake.WantError(t, "asked for", err, "has no kube-network-policies")

	c := w.Running(fake.TwoHosts, "")
	if !c.MustPlan().Record.IgnoresPolicy() {
		t.Error("the record claims that policies are seen to")
	}
	c.Record.NetworkPolicy = clusterfile.PolicyEnforce
	fake.WantError(t, "enforced before", c.Refusal(), "the cluster enforces NetworkPolicy")
	c.Edit(policyOff+fake.TwoHosts, "")
	if got := c.MustPlan().Record.NetworkPolicy; got != clusterfile.PolicyOff {
		t.Errorf("turned off, the record says %q", got)
	}
}
