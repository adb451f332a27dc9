package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestHooksAreDueOnceAndPendingUntilRun(t *testing.T) {
	w := fake.New(t)
	hooks := fake.Hook("all", "pre-install, post-install, pre-scaleup, post-scaleup, pre-init-host, post-init-host, pre-guest", "") + fake.Hook("workers", "post-install", "node")
	const threeNodes = "hosts: [" + fake.Master + ", {roles: [node], container: {count: 2}}]"
	planned := func(spec, documents string, previous *records.Record, installed, started int) (*records.Record, string) {
		c := w.Bare(spec, documents)
		c.Record = previous
		for _, node := range c.Nodes[:installed] {
			c.Install(node)
		}
		for _, node := range c.Nodes[:started] {
			c.Join(node)
			c.Authority = fake.Authority()
		}
		made := c.MustPlan()
		return made.Record, describeHooks(made.Nodes)
	}
	want := func(when, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", when, got, want)
		}
	}

	record, got := planned(fake.TwoNodes, hooks, nil, 0, 0)
	want("a first run", got, "pre-install pre-init-host post-init-host post-install | pre-init-host post-init-host post-install")
	_, got = planned(fake.TwoNodes, hooks, record, 1, 0)
	want("after a kill in Bootstrap", got, "post-init-host post-install | pre-init-host post-init-host post-install")
	_, got = planned(fake.TwoNodes, hooks, record, 2, 2)
	want("after a kill in Verify", got, "post-init-host post-install | post-init-host post-install")
	if without, _ := planned(fake.TwoNodes, "", record, 2, 2); len(without.Pending) > 0 {
		t.Errorf("hooks that have left the file are pending: %v", without.Pending)
	}
	_, got = planned(fake.TwoNodes, fake.Hook("workers", "post-install", "master"), record, 2, 2)
	want("after a scope is corrected", got, "post-install | ")

	record.Pending = nil
	_, got = planned(fake.TwoNodes, hooks, record, 2, 2)
	want("when all is done", got, " | ")
	record, got = planned(threeNodes, hooks, record, 2, 2)
	want("with a new worker", got, "pre-scaleup post-scaleup |  | pre-init-host post-init-host")
	_, got = planned(threeNodes, hooks, record, 3, 3)
	want("after a kill while it joins", got, "post-scaleup |  | post-init-host")
}

func describeHooks(members []*plan.Node) string {
	var nodes []string
	for _, member := range members {
		var actions []string
		for _, hook := range member.Hooks {
			actions = append(actions, string(hook.Action))
		}
		nodes = append(nodes, strings.Join(actions, " "))
	}
	return strings.Join(nodes, " | ")
}

func TestResetRefusesToPassOverTheHooksOfAStoppedContainer(t *testing.T) {
	w := fake.New(t)
	for action, want := range map[string]string{"pre-reset": "--skip-hooks", "pre-clean-host": "--skip-hooks", "pre-install": ""} {
		c := w.Bare(fake.TwoNodes, fake.Hook("backup", action, ""))
		for _, node := range c.Nodes {
			node.Power, node.Facts = infradriver.Stopped, nil
		}
		_, err := plan.MakeReset(c.Wanted.File, c.Snapshot, c.Request, plan.Resumption{})
		fake.WantError(t, action, err, want)
	}
}

func TestACleanHostGetsOnlyTheHooksThatArePendingOnIt(t *testing.T) {
	w, hook := fake.New(t), fake.Hook("hand-back", "pre-clean-host, post-clean-host", "")
	for name, test := range map[string]struct {
		cleaned, pending bool
		want             int
	}{
		"installed":                       {false, false, 2},
		"cleaned, and the hook failed":    {true, true, 1},
		"cleaned, and the hook succeeded": {true, false, 0},
	} {
		c := w.Running(fake.TwoHosts, hook)
		c.Edit(hosts("0", ""), hook)
		if c.Request.Prune, c.Record.Nodes[1].Leaving = true, test.cleaned; test.cleaned {
			c.Wipe(c.Nodes[1])
		}
		if test.pending {
			c.Record.Pending = []records.PendingHook{{Action: clusterfile.PostCleanHost, Hook: "hand-back", Node: "host1"}}
		}
		if made := c.MustPlan(); len(made.Nodes[1].Hooks) != test.want || !slices.Equal(made.Record.Pending, c.Record.Pending) {
			t.Errorf("%s: got %+v, and in the record %+v", name, made.Nodes[1].Hooks, made.Record.Pending)
		}
	}
}
