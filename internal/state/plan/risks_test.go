package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestWhichRisksAreWarnedOf(t *testing.T) {
	const (
		oneHost    = "hosts: [{roles: [master], ips: [127.0.0.2]}]"
		ownNetwork = "network: {cni: none}, "
	)
	nothing := func(*snapshot.Node) {}
	walled := func(m *snapshot.Node) { m.Facts.Firewall = facts.Firewalld }
	proxy := func(address string) func(*snapshot.Node) {
		return func(m *snapshot.Node) {
			m.Facts.Proxy = map[string]string{"HTTPS_PROXY": address}
		}
	}
	w := fake.New(t)
	for name, test := range map[string]struct {
		spec   string
		change func(*snapshot.Node)
		want   string
	}{
		"a firewall":            {oneHost, walled, "firewalld is active, and may block pods: let traffic from and to 100.64.0.0/14"},
		"an opened firewall":    {"firewall: open, " + oneHost, walled, ""},
		"no br_netfilter":       {ownNetwork + fake.TwoHosts, nothing, "kernel-modules-extra"},
		"br_netfilter":          {ownNetwork + fake.TwoHosts, func(m *snapshot.Node) { m.Facts.Modules[install.BridgeFilterModule] = true }, ""},
		"a container's modules": {ownNetwork + fake.TwoNodes, func(m *snapshot.Node) { m.Facts.SharedKernel = true }, ""},
		"a loopback proxy":      {fake.TwoNodes, proxy("http://ann:secret@127.0.0.1:3128"), "demo-master-1, demo-node-1: HTTPS_PROXY names a loopback"},
		"one without a scheme":  {fake.TwoNodes, proxy("localhost:3128"), "loopback"},
		"one that env replaces": {"env: ['HTTPS_PROXY=http://proxy.test'], " + fake.TwoNodes, proxy("localhost:3128"), ""},
		"a host's own proxy":    {oneHost, proxy("localhost:3128"), ""},
	} {
		state := w.Bare(test.spec, "")
		for _, member := range state.Nodes {
			test.change(member)
		}
		warnings := state.MustPlan().Warnings
		got := strings.Join(warnings, "\n")
		if len(warnings) != min(len(test.want), 1) || !strings.Contains(got, test.want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q", name, warnings, test.want)
		}
	}
}

func TestARunningNodesFirewallIsNoRisk(t *testing.T) {
	c := fake.New(t).Running(fake.TwoHosts, "")
	if c.Leader.Facts.Firewall = facts.Firewalld; len(c.MustPlan().Warnings) > 0 {
		t.Errorf("got %q", c.MustPlan().Warnings)
	}
}

func TestWhichUpgradesOfEtcdAreARisk(t *testing.T) {
	w := fake.New(t)
	for _, test := range []struct {
		masters  int
		from, to string
		risky    bool
	}{{2, "3.6.8-0", "3.7.0-0", true}, {2, "3.6.11-0", "3.7.0-0", false}, {2, "3.6.5-0", "3.6.6-0", false}, {1, "3.6.8-0", "3.7.0-0", false}} {
		c := w.Running(fmt.Sprintf("hosts: [{roles: [master], container: {count: %d}}]", test.masters), "")
		for i, system := range c.Wanted.Base.SystemImages {
			if system.Ref == c.Wanted.Base.Image(base.Etcd).Ref {
				c.Wanted.Base.SystemImages[i].Tag = test.to
			}
		}
		for _, master := range c.Nodes {
			c.Runs(master, func(runs *revision.Revision) { runs.Etcd = test.from })
		}
		if got := c.MustPlan().Warnings; strings.Contains(fmt.Sprint(got), "asks for 3.6.11") != test.risky {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
