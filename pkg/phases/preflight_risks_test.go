package phases

import (
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/run"
)

type heardWarnings struct {
	silent
	all []string
}

func (h *heardWarnings) Warn(message string) { h.all = append(h.all, message) }

func TestWhichRisksAreWarnedOf(t *testing.T) {
	const (
		oneHost    = "hosts: [{roles: [master], ips: [127.0.0.2]}]"
		twoMasters = "hosts: [{roles: [master], container: {count: 2}}]"
		ownNetwork = "network: {cni: none}, "
	)
	nothing := func(*run.Member) {}
	walled := func(m *run.Member) { m.Facts.Firewall = facts.Firewalld }
	proxy := func(address string) func(*run.Member) {
		return func(m *run.Member) {
			m.Disposable, m.Facts.Proxy = m.Host.Container != nil, map[string]string{"HTTPS_PROXY": address}
		}
	}
	etcd := func(from, to string) func(*run.Member) {
		return func(m *run.Member) {
			m.Roll = &run.Roll{From: revision.Revision{Etcd: from}, To: revision.Revision{Etcd: to}}
		}
	}
	w := newWorkshop(t)
	for name, test := range map[string]struct {
		spec   string
		change func(*run.Member)
		want   string
	}{
		"a firewall":                {oneHost, walled, "firewalld is active, and may block pods: let traffic from and to 100.64.0.0/14"},
		"an opened firewall":        {"firewall: open, " + oneHost, walled, ""},
		"a running node's firewall": {oneHost, func(m *run.Member) { walled(m); establish(m) }, ""},
		"no br_netfilter":           {ownNetwork + twoHosts, nothing, "kernel-modules-extra"},
		"br_netfilter":              {ownNetwork + twoHosts, func(m *run.Member) { m.Facts.Modules[install.BridgeFilterModule] = true }, ""},
		"a container's modules":     {ownNetwork + twoNodes, func(m *run.Member) { m.Facts.SharedKernel = true }, ""},
		"a loopback proxy":          {twoNodes, proxy("http://ann:secret@127.0.0.1:3128"), "demo-master-1, demo-node-1: HTTPS_PROXY names a loopback"},
		"one without a scheme":      {twoNodes, proxy("localhost:3128"), "loopback"},
		"one that env replaces":     {"env: ['HTTPS_PROXY=http://proxy.test'], " + twoNodes, proxy("localhost:3128"), ""},
		"a host's own proxy":        {oneHost, proxy("localhost:3128"), ""},
		"an early etcd 3.6":         {twoMasters, etcd("3.6.8-0", "3.7.0-0"), "asks for 3.6.11"},
		"a late etcd 3.6":           {twoMasters, etcd("3.6.11-0", "3.7.0-0"), ""},
		"a patch of etcd":           {twoMasters, etcd("3.6.5-0", "3.6.6-0"), ""},
		"etcd on one master":        {oneHost, etcd("3.6.8-0", "3.7.0-0"), ""},
	} {
		state := w.cluster(test.spec, "")
		for _, member := range state.Members {
			test.change(member)
		}
		var heard heardWarnings
		warnOfRisks(run.NewTask(state, nil, &heard, false))
		got := strings.Join(heard.all, "\n")
		if len(heard.all) != min(len(test.want), 1) || !strings.Contains(got, test.want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q", name, heard.all, test.want)
		}
	}
}
