//go:build e2e && full

package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

func TestTwoClustersAtOnce(t *testing.T) {
	before := engineContents(t)
	first, second := newCluster(t, "one", oneMaster), newCluster(t, "two", oneMaster)
	second.shell = first.shell // both merge into one kubeconfig

	var output bytes.Buffer
	background := second.command(t, "slipway", "apply", "--cluster", second.name, "--masters", "1")
	background.Stdout, background.Stderr = &output, &output
	if err := background.Start(); err != nil {
		t.Fatal(err)
	}
	fromStdin := first.feed(t, readFile(t, first.file), "slipway", "apply", "-f", "-")
	if err := background.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, &output)
	}
	wantWords(t, fromStdin.expect(t, 0), "kubectl --context slipway-"+first.name)

	for _, c := range []*cluster{first, second} {
		c.kubectl(t, "config", "use-context", "slipway-"+c.name)
		wantEqual(t, "nodes", c.get(t, "{.items[*].metadata.name}", "nodes"), c.node("master-1"))
		c.wantTraffic(t, c.node("master-1"), c.node("master-1"))
	}
	wantWords(t, first.try(t, "slipway", "status").stderr, first.name, second.name, "--cluster")

	first.must(t, "slipway", "reset", "--yes", "--cluster", first.name)
	wantReady(t, decode[processor.Result](t, second.must(t, "slipway", "status", "--cluster", second.name, "-o", "json")), 1)
	second.must(t, "slipway", "reset", "--yes", "--cluster", second.name)
	wantEqual(t, "the engine", engineContents(t), before)
}

func TestOwnNetworksAndShortLivedNodes(t *testing.T) {
	var sh shell
	sh.must(t, "docker", "network", "create", "--subnet", "172.29.7.0/24", "e2e-users-own")
	t.Cleanup(func() { sh.must(t, "docker", "network", "rm", "e2e-users-own") })
	const spec = `
  network: {cni: none}
  api: {port: 16001, vip: 10.103.98.7}
  hosts:
    - roles: [master, node]
      container: {hostname: brain, network: e2e-users-own, autoRemove: true}
      labels: {%s}
    - roles: [node]
      container: {hostname: hand, network: e2e-users-own, autoRemove: true, count: %d}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
proxy: {disabled: true}
`
	c := newCluster(t, "own", fmt.Sprintf(spec, "old: x", 0))
	result := c.apply(t)
	wantEqual(t, "endpoint", result.Endpoint, "https://127.0.0.1:16001")
	wantEqual(t, "the node", fmt.Sprint(result.Nodes[0].Name, " ", result.Nodes[0].Address, " ", result.Nodes[0].Status), "brain 172.29.7.2 NotReady")
	wantEqual(t, "CNI configuration", c.on(t, c.node("brain"), "ls /etc/cni/net.d 2>/dev/null || true"), "")
	wantEqual(t, "add-ons", c.get(t, "{.items[*].metadata.labels.k8s-app}", "daemonsets,deployments", "--namespace", "kube-system"), "kube-dns")

	c.kubectl(t, "label", "node", "brain", "users=own")
	c.rewrite(t, fmt.Sprintf(spec, "new: x", 1))
	wantEqual(t, "an added worker", c.apply(t).Nodes[1].Status, processor.NodeNotReady)
	wantWords(t, c.on(t, c.node("hand"), "getent ahostsv4 apiserver.cluster.local"), "10.103.98.7")
	wantEqual(t, "labels", c.get(t, "{.metadata.labels.old},{.metadata.labels.new},{.metadata.labels.users}", "node", "brain"), ",x,own")
	if taints := c.get(t, "{.spec.taints[*].key}", "node", "brain"); strings.Contains(taints, "control-plane") {
		t.Errorf("a master that is also a worker has taints %s", taints)
	}

	c.rewrite(t, fmt.Sprintf(spec, "new: x", 0))
	stale := c.try(t, c.applyArgs()...)
	stale.expect(t, 0)
	wantWords(t, stale.stderr, "hand", "kept")

	c.must(t, "docker", "kill", c.node("hand"))
	c.eventually(t, []string{"gone"}, "sh", "-c", `docker inspect "$0" >/dev/null || echo gone`, c.node("hand"))
	c.kubectl(t, "delete", "node", "hand")
	wantEqual(t, "nodes once the absent one has no Node", len(c.apply(t).Nodes), 1)
	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	wantEqual(t, "what is left", c.inEngine(t), "")
	sh.must(t, "docker", "network", "inspect", "e2e-users-own")
}
