package install

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/internal/node/facts"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	golden := "testdata/" + name + ".golden.txt"
	if *update {
		check(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	want, err := os.ReadFile(golden)
	check(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", golden, diff)
	}
}

func TestWhatANodeIsGiven(t *testing.T) {
	master, worker := specs(t)
	bare := worker
	bare.Network.Builtin = false
	for name, spec := range map[string]Spec{"master": master, "worker": worker, "worker-without-cni": bare} {
		node := newNode(t, spec)
		node.install(spec)
		var got strings.Builder
		for _, path := range node.inventory().Files {
			file := node.files[path]
			fmt.Fprintf(&got, "==> %s %04o\n", path, file.Mode)
			rendered := strings.HasPrefix(path, ConfigDir) || path == containerdPath || path == cniConfigPath
			if rendered && path != inventoryPath && !strings.HasPrefix(path, PatchesDir) {
				got.Write(file.content)
			}
		}
		fmt.Fprintf(&got, "==> images\n%s\n", strings.Join(slices.Sorted(maps.Keys(node.images)), "\n"))

		wantGolden(t, name, got.String())
		if again := node.install(spec); len(again) > 0 {
			t.Errorf("%s: a second run did %q", name, again)
		}
	}
}

// cutEverywhere cuts an installation off after each of its steps in turn, and finishes it with a second.
func cutEverywhere(t *testing.T, spec Spec, prepare func() *fakeNode, atCut, atEnd func(*fakeNode)) {
	t.Helper()
	whole := prepare()
	whole.install(spec)
	for steps := 0; !t.Failed(); steps++ {
		node := prepare()
		node.stepsLeft = steps
		err := node.plan(spec).Apply(t.Context(), node, silent{})
		if err == nil {
			return
		} else if !errors.Is(err, errCutOff) {
			t.Fatal(err)
		}
		atCut(node)
		node.stepsLeft = -1
		node.install(spec)
		atEnd(node)
		sameFile := func(a, b storedFile) bool { return a.File == b.File }
		if !maps.EqualFunc(whole.files, node.files, sameFile) || !maps.Equal(whole.images, node.images) {
			t.Errorf("cut off after %d steps, it ends otherwise: %q", steps, node.history)
		}
	}
}

func TestAnInstallationCanBeCutOffAnywhere(t *testing.T) {
	const theirs = programDir + "/runc"
	master, worker := specs(t)
	for _, spec := range []Spec{master, worker} {
		prepare := func() *fakeNode {
			node := newNode(t, spec)
			node.put(theirs, 0o755, []byte("their runc"))
			return node
		}
		cutEverywhere(t, spec, prepare, func(node *fakeNode) {
			listed := node.inventory().Files
			for _, step := range node.history {
				if path, wrote := strings.CutPrefix(step, "write "); wrote && !strings.HasPrefix(path, restartDir) && !slices.Contains(listed, path) {
					t.Errorf("%s was written before the inventory listed it", path)
				}
			}
		}, func(node *fakeNode) {
			inventory := node.inventory()
			if string(node.files[originalsDir+theirs].content) != "their runc" || !slices.Equal(inventory.Replaced, []string{theirs}) {
				t.Errorf("their file was not kept: %q", inventory.Replaced)
			}
			if slices.Contains(inventory.Folders, programDir) || !slices.Contains(inventory.Folders, cniDir) {
				t.Errorf("our folders are %q", inventory.Folders)
			}
		})
	}
}

func TestARestartIsNotLostToACutOff(t *testing.T) {
	_, spec := specs(t)
	readers := map[string]string{containerdPath: ContainerdUnit, programDir + "/kubelet": KubeletUnit, ConfigDir + "/haproxy.cfg": haproxyUnit}
	prepare := func() *fakeNode {
		node := newNode(t, spec)
		node.put(KubeletConfig, 0o644, nil)
		node.install(spec)
		for path := range readers {
			node.put(path, 0o644, []byte("damaged"))
		}
		node.history = nil
		return node
	}
	cutEverywhere(t, spec, prepare, func(*fakeNode) {}, func(node *fakeNode) {
		for path, unit := range readers {
			if !slices.Contains(node.history[slices.Index(node.history, "write "+path):], "start "+unit) {
				t.Errorf("%s runs on the old %s: %q", unit, path, node.history)
			}
		}
	})
}

func TestARepairDoesOnlyWhatIsMissing(t *testing.T) {
	_, installed := specs(t)
	for name, test := range map[string]struct {
		change func(*fakeNode, *Spec)
		want   []string
	}{
		"a new node":          {func(_ *fakeNode, s *Spec) { s.Network.Nodes = append(slices.Clone(s.Network.Nodes), peer(3)) }, []string{"write " + hostDir + "/routes"}},
		"a lost route":        {func(n *fakeNode, _ *Spec) { n.machine.Drift = []string{"routes"} }, []string{"run activate"}},
		"a stopped runtime":   {func(n *fakeNode, _ *Spec) { n.units[ContainerdUnit] = facts.Unit{Enabled: true} }, []string{"start " + ContainerdUnit}},
		"a removed program":   {func(n *fakeNode, _ *Spec) { delete(n.files, cniDir+"/ptp") }, []string{"write " + cniDir + "/ptp"}},
		"a removed image":     {func(n *fakeNode, s *Spec) { delete(n.images, s.Base.Image("pause").Ref) }, []string{"run import-image"}},
		"a proxy that's gone": {func(n *fakeNode, _ *Spec) { n.put(ConfigDir+"/proxy.env", 0o600, []byte("HTTP_PROXY=x")) }, []string{"start " + ContainerdUnit, "start " + KubeletUnit}},
	} {
		node, spec := newNode(t, installed), installed
		node.put(KubeletConfig, 0o644, nil)
		node.install(spec)
		test.change(node, &spec)
		did := node.install(spec)
		for _, step := range append([]string{"start " + ContainerdUnit, "start " + KubeletUnit, "start " + haproxyUnit, "run import-image"}, test.want...) {
			if slices.Contains(did, step) != slices.Contains(test.want, step) {
				t.Errorf("%s: wrong about %q in %q", name, step, did)
			}
		}
	}
}

func TestATemplateLeavesNoSlowWork(t *testing.T) {
	master, worker := specs(t)
	for _, spec := range []Spec{master, worker} {
		node := newNode(t, spec)
		template, err := TemplatePlan(spec.Base, node.gather())
		check(t, err)
		check(t, template.Apply(t.Context(), node, silent{}))
		if owner := node.inventory().Owner; owner != (Owner{}) {
			t.Errorf("the template belongs to %v", owner)
		}
		for _, step := range node.install(spec) {
			if step == "run import-image" || step == "start "+ContainerdUnit || strings.HasPrefix(step, "write "+programDir) {
				t.Errorf("after the template: %s", step)
			}
		}
	}
}

func TestInventoryFormats(t *testing.T) {
	for content, refusal := range map[string]string{
		`{"format": 1, "cluster": "demo", "later": true}`: "",
		`{"format": 2, "cluster": "demo"}`:                "newer Slipway",
		`{"format": 1, "files": [`:                        "damaged",
		``:                                                "damaged",
	} {
		_, found, err := ReadInventory(&facts.Facts{Contents: map[string][]byte{inventoryPath: []byte(content)}})
		if !found || (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %t, %v", content, found, err)
		}
	}
}
