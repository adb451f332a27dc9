//go:build e2e && full

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/releaseparts"
)

var keepStored = flag.String("keep-stored", "", "copy what the release stores for its cluster into this `folder`")

// releaseFile returns the path of something that hack/release has made.
func releaseFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("LAB_RELEASE")
	if dir == "" {
		t.Fatal("this test needs LAB_RELEASE=$(hack/release), which make test-full sets")
	}
	return filepath.Join(dir, name)
}

// inherited is a cluster that the release has made, with its files. Its checks run in order, and use today's program.
type inherited struct {
	*cluster
	home, archive, backup string
	// images is the release's listing of its store.
	images string
	// master is a container. The worker, named till, and the spare are the addresses of SSH hosts.
	master, worker, spare string
}

func TestWhatTheReleaseMadeStillWorks(t *testing.T) {
	c := inherit(t, releaseFile(t, "bin/slipway"))
	if *keepStored != "" {
		c.keep(t, *keepStored)
	}
	step := inOrder(t)
	step("the store and the archive open", c.checkImages)
	step("the cluster is healthy, and is repaired", c.checkRepair)
	step("it grows, is upgraded and shrinks", c.checkChanges)
	step("the backup is restored, and the cluster is reset", c.checkRestore)
}

func inherit(t *testing.T, release string) inherited {
	hosts, dir := startHosts(t, 2), t.TempDir()
	c := inherited{
		cluster: newCluster(t, "release", oneMaster), worker: hosts[0], spare: hosts[1],
		home: filepath.Join(dir, "home"), archive: filepath.Join(dir, "images.tar"), backup: filepath.Join(dir, "backup.tar.gz"),
	}
	c.shell, c.master = c.with("SLIPWAY_HOME="+c.home), c.node("master-1")
	writeFile(t, c.file, readFile(t, filepath.Join(samples, "clusterfiles/shop.yaml")))
	c.must(t, "cp", os.Getenv("LAB_SSH_KEY"), filepath.Join(filepath.Dir(c.file), "id_ed25519"))

	// The release cannot install a host whose shell prints.
	c.on(t, hostContainer(c.worker), ": >/root/.bashrc")

	registry, parts := shopRegistry(t), filepath.Join(dir, "parts")
	if err := releaseparts.Link(t.Context(), os.Getenv("LAB_OLDER_PARTS"), parts); err != nil {
		t.Fatal(err)
	}
	c.must(t, release, "image", "base", "--from", parts)
	c.must(t, release, "image", "build", "--tag", "e2e/shop:1",
		"--mirror", "shop.example="+registry.URL(), "--mirror", "docker.io="+registry.URL(), filepath.Join(samples, "applications/shop"))
	registry.Stop()
	c.must(t, release, "image", "save", olderBase, "e2e/shop:1", "--to", c.archive)
	c.images = c.must(t, release, "image", "ls", "-o", "json")

	c.must(t, release, "apply", "-f", c.file, "--set", "worker="+c.worker, "--offline", "--timeout", "5m")
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	c.kubectl(t, "exec", "deployment/cart", "--", "sh", "-c", "echo one hat >/www/row")
	c.must(t, release, "backup", "--cluster", c.name, "--to", c.backup)
	return c
}

func (c inherited) keep(t *testing.T, dir string) {
	for name, content := range map[string]string{
		"record.json":    c.try(t, "docker", "exec", c.master, "cat", "/etc/slipway/record.json").stdout,
		"revision.json":  c.try(t, "docker", "exec", c.master, "cat", "/etc/slipway/revision.json").stdout,
		"inventory.json": c.try(t, "docker", "exec", hostContainer(c.worker), "cat", "/etc/slipway/inventory.json").stdout,
		"note.json":      readFile(t, filepath.Join(c.home, "clusters", c.name+".json")),
		"backup.tar.gz":  readFile(t, c.backup),
	} {
		writeFile(t, filepath.Join(dir, name), content)
	}
}

// wantShop checks the nodes and etcd's row, and has one of the application's pods fetch the volume's row from the other.
func (c inherited) wantShop(t *testing.T, result processor.Result, nodes ...string) {
	t.Helper()
	c.wantMembers(t, result, nodes...)
	for page, want := range map[string]string{"cart/row": "one hat", "cart": "prices in yen", "front": "welcome"} {
		c.eventually(t, []string{want}, "kubectl", "exec", "deployment/front", "--", "timeout", "3", "wget", "-qO-", "http://"+page)
	}
	wantEqual(t, "the kubelet's setting", c.get(t, "{.status.capacity.pods}", "node", "till"), "77")
	wantEqual(t, "runs of the hook", c.on(t, c.master, "cat /var/log/hooks"), "installed")
}

func (c inherited) checkImages(t *testing.T) {
	type listing [2]struct {
		Name, Digest, Type string
		Size               int64
	}
	elsewhere := c.withEmptyStore(t)
	elsewhere.must(t, "slipway", "image", "load", c.archive)
	for what, user := range map[string]shell{"the store": c.shell, "the archive": elsewhere} {
		wantEqual(t, what, decode[listing](t, user.must(t, "slipway", "image", "ls", "-o", "json")), decode[listing](t, c.images))
		wantWords(t, user.must(t, "slipway", "image", "inspect", olderBase, "-o", "json"), "bin/kubelet", "kube-apiserver:v1.33.4")
		wantWords(t, user.must(t, "slipway", "image", "inspect", "e2e/shop:1", "-o", "json"), "charts/cart/Chart.yaml", "helm upgrade")
	}
}

func (c inherited) checkRepair(t *testing.T) {
	c.wantShop(t, decodeResult(t, c.must(t, "slipway", "status", "--cluster", c.name, "-o", "json")), c.master, "till")

	c.on(t, c.master, "rm "+schedulerManifest)
	c.on(t, hostContainer(c.worker), "systemctl stop kubelet && rm /usr/local/bin/kubelet")
	c.wantProblem(t, processor.ProblemDrift, "till", "/usr/local/bin/kubelet")
	wantWords(t, c.askRegistry(t, c.master), "200 OK")
	flags := []string{"--set", "worker=" + c.worker, "--offline", "--yes"}
	c.wantShop(t, c.apply(t, flags...), c.master, "till")
	wantWords(t, c.askRegistry(t, c.master), "certificate required")
	wantEqual(t, "changed by a second apply", c.apply(t, flags...).Changed, false)
	wantEqual(t, "runs of the application", c.on(t, c.master, "cat /var/log/shop-runs"), "ran")
}

func (c inherited) checkChanges(t *testing.T) {
	second := c.node("master-2")
	all := []string{c.master, "till", second, nodeName(t, c.spare)}
	c.wantShop(t, c.scale(t, "scale-up", "--masters", "1", "--nodes", c.spare), all...)

	c.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_PARTS"))
	c.wantShop(t, c.scale(t, "upgrade", newerBase), all...)
	c.wantKubernetes(t, "v1.34.3")

	c.wantShop(t, c.scale(t, "scale-down", "--masters", second, "--nodes", c.spare), c.master, "till")
}

// checkRestore has nothing but the release's two files and the SSH key.
func (c inherited) checkRestore(t *testing.T) {
	c.kubectl(t, "delete", "configmap/precious", "deployment/front")
	c.kubectl(t, "create", "configmap", "later")
	c.must(t, "rm", "-r", c.home, c.kubeconfig)

	key := os.Getenv("LAB_SSH_KEY")
	c.must(t, "slipway", "image", "load", c.archive)
	c.wantShop(t, decodeResult(t, c.must(t, c.restoreArgs(c.backup, "--yes", "--ssh-key", key)...)), c.master, "till")
	c.wantKubernetes(t, "v1.33.4")
	wantEqual(t, "what was made after the backup", c.kubectl(t, "get", "configmap", "later", "--ignore-not-found"), "")

	c.must(t, "slipway", "reset", "--cluster", c.name, "--yes", "--ssh-key", key)
	wantEqual(t, "what reset leaves", c.inEngine(t)+c.on(t, hostContainer(c.worker), "ls /etc/slipway 2>/dev/null || true"), "")
}

// snippetProgram is what the snippet in the release's docs/go-api.md leaves out.
const snippetProgram = `package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func main() {
`

// The files lie outside the module, so, like a user's program, they cannot import what is internal.
func TestTheReleasesGoExamplesStillCompile(t *testing.T) {
	takeTurn(t)
	developer := shell{}.with("CGO_ENABLED=0", "HOME="+developersHome)
	for _, pkg := range []string{"clusterfile", "processor"} {
		developer.must(t, "go", "test", "-c", "-vet=off", "-o", os.DevNull, releaseFile(t, "source/pkg/"+pkg+"/example_test.go"))
	}
	snippet := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(readFile(t, releaseFile(t, "source/docs/go-api.md")))
	if snippet == nil {
		t.Fatal("the release's docs/go-api.md has no Go code")
	}
	developer.must(t, "go", "build", "-o", os.DevNull, writeFile(t, filepath.Join(t.TempDir(), "main.go"), snippetProgram+snippet[1]+"}\n"))
}
