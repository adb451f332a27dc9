package install

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
)

// floatingSpecs describes the second of two masters, with a floating address and without.
func floatingSpecs(t *testing.T) (with, without Spec) {
	t.Helper()
	without, _ = specs(t)
	without.Base = fakebase.Store(t, t.TempDir(), base.KeepalivedProgram)
	without.Network.Nodes[1].Master = true
	without.Self = without.Network.Nodes[1]
	with = without
	with.Network.FloatingIP = netip.MustParseAddr("192.0.2.9")
	return with, without
}

func keepalivedFiles(node *fakeNode) (paths []string) {
	for path := range node.files {
		if strings.Contains(path, "keepalived") || strings.Contains(path, "floating") {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestKeepalivedsSettings(t *testing.T) {
	spec, _ := floatingSpecs(t)
	node := newNode(t, spec)
	node.install(spec)
	wantGolden(t, "keepalived", string(node.files[keepalivedConfigPath].content))

	spec.Network.Nodes = spec.Network.Nodes[1:]
	steps := node.install(spec)
	if _, peers := keptSettings(node.gather()); fmt.Sprint(peers) != "[192.0.2.9]" {
		t.Errorf("a lone master has the peers %v", peers)
	}
	if !slices.Contains(steps, "write "+restartDir+"/"+floatingItself) || slices.Contains(steps, "start "+KeepalivedUnit) {
		t.Errorf("keepalived is not merely reloaded: %q", steps)
	}
}

func TestOnlyMastersWithAFloatingAddressGetKeepalived(t *testing.T) {
	worker, without := floatingSpecs(t)
	worker.Self = worker.Network.Nodes[2]
	for _, spec := range []Spec{worker, without} {
		node := newNode(t, spec)
		if node.install(spec); len(keepalivedFiles(node)) > 0 {
			t.Errorf("%s has %v", spec.Self.Name, keepalivedFiles(node))
		}
	}
}

func TestAFloatingAddressComesAndGoesWhereverARunIsCutOff(t *testing.T) {
	with, without := floatingSpecs(t)
	for _, change := range [][2]Spec{{without, with}, {with, without}} {
		from, to := change[0], change[1]
		cutEverywhere(t, to, func() *fakeNode {
			node := newNode(t, from)
			node.install(from)
			return node
		}, func(node *fakeNode) {
			// The folder of the marks may outlast the last of them.
			delete(node.files, restartDir)
		}, func(node *fakeNode) {
			if got := node.units[KeepalivedUnit]; got != (facts.Unit{Active: to.floats(), Enabled: to.floats()}) || (len(keepalivedFiles(node)) > 0) != to.floats() {
				t.Errorf("keepalived is %+v, with %v, after %q", got, keepalivedFiles(node), node.history)
			}
		})
	}
}

func TestAMasterThatMissedAChangeOfTheFloatingAddressHasDrifted(t *testing.T) {
	with, without := floatingSpecs(t)
	moved, shrunk := with, with
	moved.Network.FloatingIP, shrunk.Network.Nodes = netip.MustParseAddr("192.0.2.10"), with.Network.Nodes[1:]
	for _, test := range []struct {
		then, now Spec
		want      string
	}{
		{with, with, "[]"},
		{without, without, "[]"},
		{without, with, "[keepalived is not set up for the floating address]"},
		{with, without, "[keepalived still keeps the former floating address 192.0.2.9]"},
		{with, moved, "[keepalived still keeps the former floating address 192.0.2.9]"},
		{with, shrunk, "[keepalived knows other masters than the cluster has]"},
	} {
		node := newNode(t, test.then)
		node.install(test.then)
		if got := fmt.Sprint(test.now.Network.Drift(test.now.Self.Name, node.gather())); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestFirewallsAdmitVRRPOnlyBetweenMasters(t *testing.T) {
	with, without := floatingSpecs(t)
	open := with.openings()
	policy, rules := string(render("firewalld-in.xml.tmpl", open)), open.ufwRules()
	if strings.Count(policy, "<protocol ") != 1 || !strings.Contains(policy, `<source address="192.0.2.2"/><protocol value="112"/>`) {
		t.Errorf("firewalld gets:\n%s", policy)
	}
	if !strings.Contains(rules, "allow from 192.0.2.2\n") || strings.Contains(rules, "allow from 192.0.2.4\n") {
		t.Errorf("ufw gets:\n%s", rules)
	}
	if from := without.openings().VRRP; len(from) > 0 {
		t.Errorf("without a floating address, VRRP comes from %v", from)
	}
}
