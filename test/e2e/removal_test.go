//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const removalSpec = `
  hosts:
    - {roles: [master], ips: [%s]}
    - {roles: [node], ips: [%s]}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: hand back}
spec: {action: post-clean-host, scope: node, data: "test ! -e /var/log/busy && echo done >>/var/log/handed-back"}
`

// neverReady keeps a kubelet from its pod network, and restarts it often, so that the wait for it ends early.
const neverReady = `mkdir -p /run/systemd/system/kubelet.service.d && cat >/run/systemd/system/kubelet.service.d/test.conf <<END
[Service]
ExecStartPre=/bin/rm -f /etc/cni/net.d/10-slipway.conflist
RuntimeMaxSec=4
END`

// TestRemovalsLoseNothingUnasked follows two volumes, and the workers that hold them, on SSH hosts.
func TestRemovalsLoseNothingUnasked(t *testing.T) {
	hosts := startHosts(t, 3)
	master, first, second := hosts[0], hosts[1], hosts[2]
	bare := hostListing(t, first)
	c := newHostCluster(t, "removal", fmt.Sprintf(removalSpec, master, first))
	listing := func(t *testing.T, master, workers string) {
		c.rewrite(t, "\n  ssh: {pk: "+os.Getenv("LAB_SSH_KEY")+"}"+fmt.Sprintf(removalSpec, master, workers))
	}
	step := inOrder(t)
	workloads := []string{"statefulset/db", "deployment/web"}
	awaitWorkloads := func(t *testing.T) {
		for _, workload := range workloads {
			c.eventually(t, []string{"runs"}, "kubectl", "exec", workload, "--", "sh", "-c", "echo runs")
		}
	}
	writeRows := func(t *testing.T) {
		awaitWorkloads(t)
		for _, workload := range workloads {
			wantEqual(t, "a new volume", c.kubectl(t, "exec", workload, "--", "sh", "-c", "ls /data"), "")
			c.kubectl(t, "exec", workload, "--", "sh", "-c", "echo kept >/data/row")
		}
	}
	wantRows := func(t *testing.T) {
		t.Helper()
		for _, workload := range workloads {
			wantEqual(t, "the row of "+workload, c.kubectl(t, "exec", workload, "--", "sh", "-c", "cat /data/row"), "kept")
		}
	}
	c.apply(t)
	c.must(t, "slipway", "load-image", "-f", c.file, busyboxFile(t))
	c.kubectl(t, "apply", "-f", "testdata/databases.yaml")
	writeRows(t)

	step("swapped addresses are named as such", func(t *testing.T) {
		listing(t, first, master)
		refused := c.applyFails(t, 3).Error.Message
		wantWords(t, refused, first+": this node is a worker", master+": this node is a master", "correct the addresses")
		wantEqual(t, "advice to reset", strings.Contains(refused, "reset"), false)
	})

	step("a volume holds its node", func(t *testing.T) {
		listing(t, master, second)
		c.kubectl(t, "apply", "-f", "testdata/host-path.yaml")
		c.kubectl(t, "wait", "--for", "jsonpath={.status.phase}=Bound", "pvc/archive", "--timeout", "2m")
		c.on(t, hostContainer(first), "mkdir /var/tmp/archive && echo kept >/var/tmp/archive/row")
		for _, argv := range [][]string{c.scaleArgs("scale-down", "--nodes", first, "--force"), c.applyArgs("--prune", "--yes")} {
			wantWords(t, c.try(t, argv...).expect(t, 3), "default/data-db-0", "default/uploads", "default/archive has in /var/tmp/archive", "--delete-volumes")
		}
		c.kubectl(t, "delete", "-f", "testdata/host-path.yaml")
		c.on(t, hostContainer(first), "rm -r /var/tmp/archive")
		wantEqual(t, "cordoned", c.get(t, "{.items[*].spec.unschedulable}", "nodes"), "")
		wantRows(t)
	})

	step("a worker stays while its successor has failed", func(t *testing.T) {
		c.on(t, hostContainer(second), neverReady)
		failed := c.applyFails(t, 1, "--prune", "--yes", "--delete-volumes", "--skip-check", "leftovers").Error
		wantWords(t, failed.Message, "it stays")
		wantEqual(t, "where", failed.Phase+" on "+failed.Node, "Verify on "+second)
		wantEqual(t, "cordoned", c.get(t, "{.items[*].spec.unschedulable}", "nodes"), "")
		wantRows(t)
		c.on(t, hostContainer(second), "rm -r /run/systemd/system/kubelet.service.d && systemctl daemon-reload && systemctl restart kubelet")
	})

	step("with --delete-volumes the workloads start again, and a hook that failed runs again", func(t *testing.T) {
		old := strings.Fields(c.get(t, "{.items[*].metadata.name}", "pv"))
		c.on(t, hostContainer(first), "touch /var/log/busy")
		failed := c.try(t, c.applyArgs("--prune", "--yes", "--delete-volumes")...)
		wantWords(t, failed.expect(t, 1), "hand back")
		wantChange(t, planned(t, failed), processor.ActionRemove, nodeName(t, first), "lose the data of", "default/data-db-0", "default/uploads")
		c.wantProblem(t, processor.ProblemDrift, nodeName(t, first), "hand back")
		wantWords(t, c.applyFails(t, 1, "--yes").Error.Message, "hand back")
		c.on(t, hostContainer(first), "rm /var/log/busy")
		wantReady(t, c.apply(t, "--yes"), 2)
		wantEqual(t, "the hook's runs", c.on(t, hostContainer(first), "cat /var/log/handed-back; rm /var/log/handed-back"), "done")
		wantSameListing(t, first, bare)
		wantEqual(t, "the old volumes", c.kubectl(t, append([]string{"get", "pv", "--ignore-not-found"}, old...)...), "")
		writeRows(t)
		c.must(t, "slipway", "status", "-f", c.file)
	})

	ghost := nodeName(t, first)
	step("a node that was removed as dead does not return", func(t *testing.T) {
		c.scale(t, "scale-up", "--nodes", first)
		c.on(t, hostContainer(first), "systemctl stop ssh kubelet")
		wantWords(t, c.try(t, c.scaleArgs("scale-down", "--nodes", second, "--delete-volumes")...).expect(t, 3), "no worker that runs")
		c.scale(t, "scale-down", "--nodes", first)
		c.on(t, hostContainer(first), "systemctl start ssh kubelet")
		c.eventually(t, []string{"was removed from the cluster"}, "docker", "exec", hostContainer(first), "journalctl", "--unit", "kubelet", "--lines", "200")
		wantEqual(t, "its Node", c.kubectl(t, "get", "node", ghost, "--ignore-not-found"), "")
		c.must(t, "slipway", "status", "--cluster", c.name)
	})

	step("a Node that the record lacks is a problem, and can be removed", func(t *testing.T) {
		c.kubectl(t, "delete", "validatingadmissionpolicy", "slipway-removed-nodes")
		c.eventually(t, []string{ghost}, "kubectl", "get", "node", ghost)
		c.wantProblem(t, processor.ProblemNode, ghost, "not in the cluster's record", "scale-down --nodes "+ghost)
		result := c.scale(t, "scale-down", "--nodes", first)
		wantChange(t, result.Changes, processor.ActionRemove, ghost)
		wantReady(t, result, 2)
		c.must(t, "slipway", "status", "--cluster", c.name)
	})

	step("it joins when it is asked to, and status tells a cordon", func(t *testing.T) {
		wantReady(t, c.scale(t, "scale-up", "--nodes", first), 3)
		c.kubectl(t, "cordon", ghost)
		status := c.try(t, "slipway", "status", "-f", c.file)
		wantWords(t, status.expect(t, 0), "Ready,Cordoned")
		wantWords(t, status.stderr, ghost+" is cordoned")
	})

	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	retained := c.get(t, "{.spec.local.path}", "pv", c.get(t, "{.spec.volumeName}", "pvc", "data-db-0"))
	step("reset names the volumes, leaves the retained one, and repeats a hook that failed", func(t *testing.T) {
		c.must(t, "slipway", "backup", "--cluster", c.name, "--to", backup, "--no-volumes")
		asked := c.try(t, "slipway", "reset", "--cluster", c.name)
		asked.expect(t, 3)
		wantWords(t, asked.stderr, "default/data-db-0: its data stays", "default/uploads: its data is deleted")
		wantRows(t)

		reset := []string{"slipway", "reset", "--cluster", c.name, "--yes"}
		c.on(t, hostContainer(second), "touch /var/log/busy")
		for range 2 {
			failed := c.try(t, reset...)
			failed.expect(t, 1)
			wantWords(t, failed.stderr, "hand back")
		}
		c.on(t, hostContainer(second), "rm /var/log/busy")
		c.must(t, reset...)
		wantEqual(t, "the hook's runs", c.on(t, hostContainer(first), "cat /var/log/handed-back")+c.on(t, hostContainer(second), "cat /var/log/handed-back"), "donedone")
		wantEqual(t, "what is left", c.on(t, hostContainer(second), "find /var/lib/slipway -type f"), retained+"/row")
	})

	step("restore and status name the volume whose data is neither on its host nor in the backup", func(t *testing.T) {
		failed := c.try(t, c.restoreArgs(backup, "-f", c.file)...).expect(t, 1)
		wantWords(t, failed, "default/uploads is missing")
		wantEqual(t, "the retained volume is named too", strings.Contains(failed, "data-db-0"), false)
		c.wantProblem(t, processor.ProblemVolume, nodeName(t, second), "default/uploads is missing")
		c.loadBusybox(t, hostContainer(second))
		c.eventually(t, []string{"kept"}, "kubectl", "exec", "statefulset/db", "--", "sh", "-c", "cat /data/row")
		wantWords(t, c.must(t, "slipway", "reset", "--cluster", c.name, "--yes"), "default/data-db-0 stays on "+second+", in "+retained)
		wantEqual(t, "the row", c.on(t, hostContainer(second), "cat "+retained+"/row"), "kept")
	})
}
