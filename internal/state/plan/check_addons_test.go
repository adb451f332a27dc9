package plan_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/image/testdata/sample"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func withAddonImages(t *testing.T) fake.Workshop {
	w := fake.New(t)
	for _, name := range []string{"slipway/ingress:v1.0.0-1", "slipway/ingress:v1.0.1-1", "slipway/load-balancer:v1.0.0-1"} {
		sample.StoreAt(t, w.Store.Dir).Put(t, name, []string{"amd64"}, "name="+name)
	}
	return w
}

func TestTheBalancersAddressesMustBeFreeAndNear(t *testing.T) {
	w := withAddonImages(t)
	for addresses, want := range map[string]string{
		"192.0.2.200-192.0.2.220": "",
		"192.0.2.3-192.0.2.9":     "would hand out 192.0.2.3, the address of host1",
		"192.0.2.1":               "192.0.2.1, the gateway of host0",
		"198.51.100.5":            "198.51.100.5, an address of host0",
		"198.51.100.9":            "is not on the node's networks [192.0.2.0/24]",
		"203.0.113.9":             "[check: addresses]",
	} {
		c := w.Bare("addons: {loadBalancer: {addresses: ["+addresses+"]}}, "+fake.TwoHosts, "")
		known := c.Leader.Facts
		known.Gateways = []netip.Addr{netip.MustParseAddr("192.0.2.1")}
		known.Addresses = append(known.Addresses, facts.Address{Prefix: netip.MustParsePrefix("198.51.100.5/24"), Link: "eth1"})
		fake.WantError(t, addresses, c.Refusal(), want)
	}
}

func TestAnAddonsPortsMustBeFreeWhenItComes(t *testing.T) {
	const spec = "addons: {ingress: {}, loadBalancer: {}}, " + fake.TwoNodes
	w := withAddonImages(t)
	for socket, want := range map[facts.Socket]string{
		{Port: 443, Program: "nginx"}: "port 443 is taken by nginx, and addons.ingress needs it",
		{Port: 443, UDP: true}:        "",
		{Port: 7946, UDP: true}:       "port 7946 is taken, and addons.loadBalancer needs it",
	} {
		added, kept := w.Running(fake.TwoNodes, ""), w.Running(spec, "")
		added.Edit(spec, "")
		added.Leader.Facts.Sockets, kept.Leader.Facts.Sockets = []facts.Socket{socket}, []facts.Socket{socket}
		fake.WantError(t, fmt.Sprint("added ", socket), added.Refusal(), want)
		fake.WantError(t, fmt.Sprint("kept ", socket), kept.Refusal(), "")
	}
}

func TestAnAddonRunsAgainOnlyForItsOwnSettings(t *testing.T) {
	const hosts = "hosts: [{roles: [master], ips: [192.0.2.2]}, {roles: [node], ips: [192.0.2.3, 192.0.2.4]}]"
	const config = "---\n{apiVersion: slipway/v1, kind: Config, metadata: {name: c}, spec: {%s path: a, data: b}}"
	w := withAddonImages(t)
	for _, test := range []struct {
		spec, documents string
		want            bool
	}{
		{"addons: {ingress: {}}, env: [A=1], " + fake.TwoHosts, fmt.Sprintf(config, ""), false},
		{"addons: {ingress: {}}, " + fake.TwoHosts, fmt.Sprintf(config, "match: slipway/ingress,"), true},
		{"addons: {ingress: {}}, " + hosts, "", true},
		{"addons: {ingress: {version: v1.0.0-1}}, " + fake.TwoHosts, "", true},
	} {
		c := w.Running("addons: {ingress: {}}, "+fake.TwoHosts, "")
		c.MarkRun(c.Wanted.Images[0])
		c.Edit(test.spec, test.documents)
		if runs(c.MustPlan()) != test.want {
			t.Errorf("%+v", test)
		}
	}
}

func TestAStoreThatIsBehindDowngradesNoAddon(t *testing.T) {
	c := withAddonImages(t).Running("addons: {ingress: {}}, "+fake.TwoHosts, "")
	c.Record.Images[1].Name = "slipway/ingress:v1.0.2-1"
	fake.WantError(t, "", c.Refusal(), "the cluster has slipway/ingress:v1.0.2-1, and the store only the older slipway/ingress:v1.0.1-1")
}

func TestApplyRemovesAddonsButNoOtherApplicationUnasked(t *testing.T) {
	c := withAddonImages(t).Running("addons: {loadBalancer: {}}, "+fake.TwoNodes, "")
	for _, name := range []string{"slipway/ingress", "slipway/load-balancer", "shop"} {
		c.Applications.All = append(c.Applications.All, readiness.Seen{Inventory: inventory.Inventory{Name: name}})
	}
	for drop, want := range map[bool]string{true: "[slipway/ingress]", false: "[]"} {
		var names []string
		for _, goal := range plan.Inquire(c.Wanted, c.Snapshot, plan.Request{DropAddons: drop}).Removals {
			names = append(names, goal.Name)
		}
		if fmt.Sprint(names) != want {
			t.Errorf("got %v, want %s", names, want)
		}
	}
}
