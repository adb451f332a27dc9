//go:build e2e && full

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	etcdManifest = "/etc/kubernetes/manifests/etcd.yaml"
	apiManifest  = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	allManifests = "cat /etc/kubernetes/manifests/*"
)

func (c upgradedCluster) checkProtection(t *testing.T) {
	founder := c.masters[0]
	// Edits must outlast this turn, which renders nothing.
	c.editFile(t, founder, etcdManifest, "1 i # mine")
	c.editFile(t, founder, apiManifest, "1 i # mine")
	protected := c.on(t, founder, allManifests)
	wantWords(t, protected, "--initial-cluster-state=existing")
	// With the API server up, kubelet would take a minute over this.
	c.on(t, founder, "mv "+apiManifest+" /root/ && while pgrep -x kube-apiserver; do sleep 0.2; done")
	c.editFile(t, founder, etcdManifest, "/--initial-cluster-state=/d")
	c.eventually(t, []string{"etcd"}, "docker", "exec", founder, "sh", "-c", "pgrep -ax etcd | grep -v initial-cluster-state")
	c.on(t, founder, "mv /root/kube-apiserver.yaml "+apiManifest)
	c.eventually(t, []string{"ok"}, "docker", "exec", founder, "kubectl", "--kubeconfig", "/etc/kubernetes/admin.conf", "get", "--raw", "/readyz")
	untouched := func() string {
		return c.containers(t, "etcd", c.masters[1:]...) + c.containers(t, "kube-apiserver", c.masters[1:]...)
	}
	before := untouched()

	plan := planned(t, c.signalAt(t, os.Kill, []string{founder, "start etcd"}, c.applyArgs()...))
	wantEqual(t, "the nodes in the plan", len(plan), 1)
	wantChange(t, plan, processor.ActionUpdate, founder, "keep etcd from starting an empty cluster")
	c.apply(t)
	wantEqual(t, "the manifests", c.on(t, founder, allManifests), protected)
	wantEqual(t, "the other pods", untouched(), before)
	wantWords(t, c.on(t, founder, "pgrep -ax etcd"), "--initial-cluster-state=existing")
	wantEqual(t, "changed", c.apply(t).Changed, false)
	c.editFile(t, founder, etcdManifest, "1 d")
	c.editFile(t, founder, apiManifest, "1 d")
}

// checkNoFounding leaves the founder without its data.
func (c upgradedCluster) checkNoFounding(t *testing.T) {
	founder := c.masters[0]
	c.on(t, founder, "mv /var/lib/etcd/member /root/")
	c.must(t, "docker", "restart", "--time", "0", founder)
	c.eventually(t, []string{"cannot fetch cluster info"}, "docker", "exec", founder, "sh", "-c", "cat /var/log/pods/kube-system_etcd-*/etcd/*.log")
	wantEqual(t, "etcd's log files", c.on(t, founder, "find /var/lib/etcd -name '*.wal'"), "")
	asked := c.try(t, "docker", "exec", founder, "kubectl", "--kubeconfig", "/etc/kubernetes/admin.conf", "--request-timeout", "2s", "get", "--raw", "/api/v1/namespaces")
	if asked.code == 0 || strings.Contains(asked.stdout, "kube-system") {
		t.Errorf("the founder's API serves: %s", asked.stdout)
	}
	wantWords(t, c.on(t, c.masters[1], "kubectl --kubeconfig /etc/kubernetes/admin.conf get configmap precious"), "precious")
}
