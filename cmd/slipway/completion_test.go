package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/processor"
)

// completes wants these words for the last one of line, and no file names.
func (u user) completes(line string, want ...string) {
	u.t.Helper()
	stdout, _ := u.run(0, append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
	if got := strings.Fields(stdout); !slices.Equal(got, append(want, ":4")) {
		u.t.Errorf("slipway %s<Tab> offers %q, want %q", line, got, want)
	}
}

func applied(cluster string, workers ...string) {
	result := &processor.Result{Name: cluster, Nodes: []processor.Node{{Name: cluster + "-m", Roles: []string{"master", "node"}}}}
	for _, name := range workers {
		result.Nodes = append(result.Nodes, processor.Node{Name: name, Roles: []string{"node"}})
	}
	rememberNames(result)
}

func TestCompletionOfClusters(t *testing.T) {
	u := newUser(t)
	u.completes("status --cluster ")
	u.completes("image rm ")
	if entries, _ := os.ReadDir(u.dir); len(entries) > 0 {
		t.Errorf("left behind: %v", entries)
	}
	applied("demo")
	applied("rack")
	for _, name := range []string{"rack", "half"} {
		check(t, home.Find("").WriteNote(name, home.Note{Clusterfile: "of SSH hosts"}))
	}
	u.completes("status --cluster ", "demo", "half", "rack")
	u.completes("certs renew --cluster d", "demo")
	forgetNames("demo")
	u.completes("reset --cluster ", "half", "rack")
}

func TestCompletionOfNodes(t *testing.T) {
	u := newUser(t)
	u.completes("exec -f "+example+" --node ", "demo-master-1", "demo-node-1", "demo-node-2")
	applied("demo", "a", "b")
	u.completes("exec --node ", "demo-m", "a", "b")
	u.completes("exec -f "+example+" --node ", "demo-m", "a", "b")
	u.completes("scale-down --masters ", "demo-m")
	u.completes("scale-down --nodes a,", "a,b")
	u.completes("exec -f - --node ")
	u.completes("exec -f absent --node ")

	applied("rack", "c")
	u.completes("exec --node ")
	u.completes("scale-down --cluster rack --nodes ", "c")
	for _, content := range []string{"{", `{"format": 3, "nodes": [{"name": "c"}]}`} {
		check(t, os.WriteFile(namesFile("rack"), []byte(content), 0o600))
		u.completes("exec --cluster rack --node ")
	}
}

func TestCompletionOfImages(t *testing.T) {
	u := newUser(t)
	u.run(0, "image", "base", "--from", fakebase.Folder(t))
	folder := t.TempDir()
	check(t, os.WriteFile(filepath.Join(folder, "Kubefile"), []byte("FROM scratch\nCOPY Kubefile Kubefile\nCMD true\n"), 0o600))
	u.run(0, "image", "build", "-t", "shop:1", folder)

	for _, line := range []string{"image rm ", "image inspect ", "image push ", "image save ", "gen ", "apply --image "} {
		u.completes(line, fakebase.Name, "shop:1")
	}
	u.completes("upgrade ", fakebase.Name)
	u.completes("image rm shop:1 ", fakebase.Name)
	u.completes("image inspect shop:1 ")
}

func TestCompletionOfFixedWords(t *testing.T) {
	u := newUser(t)
	u.completes("status -o ", "text", "json", "clusterfile")
	u.completes("list -o ", "text", "json")
	u.completes("apply --skip-check clock,c", "clock,cpu")
	u.completes("exec --role m", "master")
	u.completes("image build --platform linux/ar", "linux/arm64")
	u.completes("stop ")
	if stdout, _ := u.run(0, "__completeNoDesc", "restore", ""); stdout != ":0\n" {
		t.Errorf("restore does not complete file names: %q", stdout)
	}
}

func TestCompletionScripts(t *testing.T) {
	u := newUser(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if script, _ := u.run(0, "completion", shell); !strings.Contains(script, "# "+shell+" completion") || !strings.Contains(script, "__complete") {
			t.Errorf("the script for %s starts with %.80q", shell, script)
		}
	}
	u.fails(2, "csh", "completion", "csh")
}
