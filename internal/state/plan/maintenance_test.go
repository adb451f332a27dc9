package plan_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestAMasterRebootsOnlyIfEtcdCanSpareIt(t *testing.T) {
	for members, want := range map[string]string{"a": "", "ab": "", "abc": "", "Abc": "", "aBc": "not healthy on b", "aB": "not healthy on b", "aBcde": "", "aBCde": "on b and c"} {
		var list []etcd.Member
		for _, letter := range members {
			member := etcd.Member{Name: strings.ToLower(string(letter))}
			if member.Name != string(letter) {
				member.Err = errors.New("down")
			}
			list = append(list, member)
		}
		fake.WantError(t, members, plan.CheckAbsence(list, "a"), want)
	}
}

func TestWhatCanBeCleaned(t *testing.T) {
	w := fake.New(t)
	leave := func(c *fake.Cluster) { c.Record.Remove("host1", false); c.Unregister("host1") }
	for name, test := range map[string]struct {
		change  func(*fake.Cluster)
		intent  plan.Intent
		refusal string
	}{
		"a removed host": {leave, plan.Reset, ""},
		"a clean host":   {func(c *fake.Cluster) { leave(c); c.Wipe(c.Nodes[1]) }, plan.Ignore, ""},
		"one whose name was taken": {func(c *fake.Cluster) {
			successor := *c.Nodes[1]
			successor.Facts = new(*successor.Facts)
			successor.Host.Address, successor.Facts.MachineID, c.Record.Nodes[1].SSH.Address = "other.test", "other", "other.test"
			c.Nodes = append(c.Nodes, &successor)
		}, plan.Reset, ""},
		"a node":                       {func(*fake.Cluster) {}, "", "scale-down"},
		"a node, by another address":   {func(c *fake.Cluster) { c.Record.Nodes[1].SSH.Address = "other.test" }, "", "scale-down"},
		"a Node that the record lacks": {func(c *fake.Cluster) { c.Record.Remove("host1", false) }, "", "has a Node"},
		"another cluster's host":       {func(c *fake.Cluster) { leave(c); c.Own(c.Nodes[1], "other") }, "", "another cluster"},
		"a host that is still away":    {func(c *fake.Cluster) { leave(c); c.Cut(c.Nodes[1]) }, "", "unreachable"},
	} {
		c := w.Running(fake.TwoHosts, "")
		test.change(c)
		made, err := plan.MakeClean(c.Wanted.File, c.Snapshot, 1, plan.Request{})
		if fake.WantError(t, name, err, test.refusal); err == nil && made.Nodes[1].Intent != test.intent {
			t.Errorf("%s: %s", name, made.Nodes[1].Intent)
		}
	}
}
