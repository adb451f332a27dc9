//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const guardedDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: guarded}
spec:
  selector: {matchLabels: {app: guarded}}
  template:
    metadata: {labels: {app: guarded}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: "slipway.local/busybox:test", imagePullPolicy: Never, command: [sleep, "86400"]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guarded}
spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}
`

func TestScalingContainers(t *testing.T) {
	c := newCluster(t, "scale", strings.Replace(masterAndWorker, "container: {}", "container: {fqdn: api.e2e.test}", 1))
	master := func(n int) string { return c.node(fmt.Sprint("master-", n)) }
	worker := c.node("node-1")
	c.apply(t)
	c.passOverName(t)
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	step := inOrder(t)

	step("what cannot be done is refused", func(t *testing.T) {
		wantWords(t, c.try(t, c.scaleArgs("scale-down", "--masters", "1")...).expect(t, 3), "last master")
		wantWords(t, c.try(t, c.scaleArgs("scale-down", "--nodes", "nobody")...).expect(t, 2), "no node nobody")
		asked := c.try(t, "slipway", "scale-down", "--cluster", c.name, "--nodes", "1")
		asked.expect(t, 3)
		wantWords(t, asked.stderr, "Plan: 1 to remove", "remove   "+worker, "--yes")
		wantWords(t, c.must(t, c.scaleArgs("scale-down", "--nodes", "1", "--dry-run")...), "remove "+worker)
		wantEqual(t, "changed", c.apply(t).Changed, false)
	})
	step("a killed scale-up adds no more when it is run again", func(t *testing.T) {
		c.signalAt(t, os.Kill, []string{"JoinMasters", "start kubelet"}, c.scaleArgs("scale-up", "--masters", "2")...)
		c.wantMembers(t, c.scale(t, "scale-up", "--masters", "2"), master(1), master(2), master(3), worker)
	})
	step("an outdated Clusterfile keeps the new nodes", func(t *testing.T) {
		applied := c.try(t, c.applyArgs()...)
		c.wantMembers(t, decodeResult(t, applied.expect(t, 0)), master(1), master(2), master(3), worker)
		wantWords(t, applied.stderr, master(3), "--prune")
		wantWords(t, c.applyFails(t, 3, "--prune", "--yes").Error.Message, "older than the cluster", "remove "+master(2)+", "+master(3))
	})
	step("the first master dies, and is removed", func(t *testing.T) {
		address := c.get(t, "{.status.addresses[0].address}", "node", master(1))
		c.must(t, "docker", "kill", master(1))
		c.wantMembers(t, c.scale(t, "scale-down", "--masters", master(1)), master(2), master(3), worker)
		c.try(t, "docker", "exec", worker, "sh", "-c", "{ ip route; cat /etc/slipway/haproxy.cfg; } | grep -wF "+address).expect(t, 1)
		wantEqual(t, "changed by doing it again", c.scale(t, "scale-down", "--masters", master(1)).Changed, false)
		wantWords(t, c.applyFails(t, 3).Error.Message, "older than the cluster", "bring back "+master(1))
	})
	step("with no local state and the first master destroyed, a node is added", func(t *testing.T) {
		c.wantMembers(t, c.scale(t, "scale-up", "--masters", "1"), master(2), master(3), master(4), worker)
		archive := filepath.Join(t.TempDir(), "base.tar")
		c.must(t, "slipway", "image", "save", "kubernetes:v1.34.3", "--to", archive)
		c.must(t, "docker", "rm", "--force", "--volumes", master(2))

		bare := *c
		bare.shell = c.withEmptyStore(t)
		wantWords(t, bare.try(t, "slipway", "status", "-f", c.file).expect(t, 1), master(2)+": the node is gone")
		bare.must(t, "slipway", "image", "load", archive)
		result := bare.scale(t, "scale-up", "-f", c.file, "--nodes", "1")
		wantChange(t, result.Changes, processor.ActionAdd, c.node("node-2"))
		wantChange(t, result.Changes, processor.ActionRepair, master(2), "create the container", "join etcd")
		c.wantMembers(t, result, master(2), master(3), master(4), worker, c.node("node-2"))
		writeFile(t, c.file, c.must(t, "slipway", "status", "--cluster", c.name, "-o", "clusterfile"))
		wantEqual(t, "changed by the current Clusterfile", c.apply(t).Changed, false)
	})
	step("back to one master", func(t *testing.T) {
		// The first node's pods must not move to the others that go.
		c.signalAt(t, os.Kill, []string{"drain " + c.node("node-2")}, c.scaleArgs("scale-down", "--masters", master(2)+","+master(3), "--nodes", "1")...)
		for node, want := range map[string]string{master(2): "true", master(3): "true", worker: ""} {
			wantEqual(t, node+" is cordoned", c.get(t, "{.spec.unschedulable}", "node", node), want)
		}
		c.wantMembers(t, c.scale(t, "scale-down", "--masters", master(2)+","+master(3), "--nodes", "1"), master(4), worker)
	})
	step("a disruption budget holds a worker until it is forced", func(t *testing.T) {
		c.loadBusybox(t, worker, master(4))
		c.feed(t, guardedDeployment, "kubectl", "apply", "-f", "-").expect(t, 0)
		c.kubectl(t, "rollout", "status", "deployment/guarded", "--timeout", "2m")
		wantWords(t, c.try(t, c.scaleArgs("scale-down", "--nodes", "1", "--drain-timeout", "3s")...).expect(t, 1), "default/guarded-", "budget", "--force")
		c.wantMembers(t, c.scale(t, "scale-down", "--nodes", "1", "--force"), master(4))
		c.kubectl(t, "rollout", "status", "deployment/guarded", "--timeout", "2m")
	})
}
