//go:build e2e && latest

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// TestLatest takes a cluster of another Kubernetes release than the lab's through all that depends
// on the release: kubeadm's phases and roles, and kubelet's settings.
func TestLatest(t *testing.T) {
	version := makeLatestBase(t)
	image := "\n  image: [kubernetes:" + version + "]"
	c := newCluster(t, "latest", image+masterAndWorker)
	first, second, worker := c.node("master-1"), c.node("master-2"), c.node("node-1")
	wantVersion := func(result processor.Result) {
		t.Helper()
		for _, node := range result.Nodes {
			wantEqual(t, "the version of "+node.Name, c.get(t, "{.status.nodeInfo.kubeletVersion}", "node", node.Name), version)
		}
	}

	created := c.apply(t, "--offline")
	wantReady(t, created, 2)
	wantVersion(created)
	served := decode[struct{ GitVersion string }](t, c.kubectl(t, "get", "--raw", "/version"))
	wantEqual(t, "the API server's version", served.GitVersion, version)
	c.wantTraffic(t, worker, worker)
	c.wantSafeDefaults(t, first, worker)
	wantEqual(t, "a second apply changed something", c.apply(t, "--offline").Changed, false)

	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	grown := c.scale(t, "scale-up", "--masters", "1")
	c.wantMembers(t, grown, first, second, worker)
	wantVersion(grown)
	// A master's kubectl asks its own API server, which has its own certificate for the kubelets.
	wantEqual(t, "logs through the second master",
		c.on(t, second, "kubectl --kubeconfig /etc/kubernetes/admin.conf logs server"), "server has started")

	c.must(t, "slipway", "reset", "--yes", "--cluster", c.name)
	wantEqual(t, "left in the engine", c.inEngine(t), "")
}

// makeLatestBase makes a base of $LATEST_PARTS, puts its kubectl first on the PATH, and returns its version.
func makeLatestBase(t *testing.T) string {
	parts := os.Getenv("LATEST_PARTS")
	if parts == "" {
		t.Fatal("this test needs $LATEST_PARTS: make test-latest")
	}
	var sh shell
	programs := t.TempDir()
	sh.must(t, "ln", "-s", filepath.Join(parts, "bin/kubectl"), programs)
	t.Setenv("PATH", programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	// A store of its own, so that the lab's bases stay as they are.
	t.Setenv("SLIPWAY_HOME", t.TempDir())
	sh.must(t, "slipway", "image", "base", "--from", parts)
	return sh.must(t, filepath.Join(parts, "bin/kubeadm"), "version", "--output", "short")
}
