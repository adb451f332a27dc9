//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const olderBase, newerBase = "kubernetes:v1.33.4", "kubernetes:v1.34.3"

func TestUpgradeOfAMasterAndAWorker(t *testing.T) {
	shell{}.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS"))
	c := newCluster(t, "small", "\n  image: ["+olderBase+"]"+masterAndWorker)
	master, worker := c.node("master-1"), c.node("node-1")
	c.apply(t)
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")

	upgraded := c.try(t, c.scaleArgs("upgrade", newerBase)...)
	c.wantMembers(t, decodeResult(t, upgraded.expect(t, 0)), master, worker)
	c.wantKubernetes(t, "v1.34.3")
	c.wantTraffic(t, worker, worker)
	if err := os.Remove(regexp.MustCompile(`\S+/backups/\S+`).FindString(upgraded.stderr)); err != nil {
		t.Errorf("the backup that the upgrade names: %v", err)
	}
}

// wantKubernetes asks the API server and every kubelet for its version.
func (c *cluster) wantKubernetes(t *testing.T, version string) {
	t.Helper()
	wantEqual(t, "the API server", decode[struct{ GitVersion string }](t, c.kubectl(t, "get", "--raw", "/version")).GitVersion, version)
	kubelets := strings.Fields(c.get(t, "{.items[*].status.nodeInfo.kubeletVersion}", "nodes"))
	wantEqual(t, "the kubelets", strings.Join(slices.Compact(kubelets), " "), version)
}
