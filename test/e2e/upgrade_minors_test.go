//go:build e2e && full && latest

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/busybox"
)

// ledger serves what is in its volume, which only the test writes to.
const ledger = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ledger}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      terminationGracePeriodSeconds: 0
      volumes: [{name: rows, persistentVolumeClaim: {claimName: ledger}}]
      containers:
        - {name: web, image: "` + busybox.Name + `", imagePullPolicy: Never, command: [httpd, -f, -p, "8080", -h, /rows], volumeMounts: [{name: rows, mountPath: /rows}]}
---
apiVersion: v1
kind: Service
metadata: {name: ledger}
spec: {type: NodePort, selector: {app: ledger}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}
`

// TestUpgradesToTheNewest goes from the lab's release through each folder of $UPGRADE_PARTS.
func TestUpgradesToTheNewest(t *testing.T) {
	steps := strings.Fields(os.Getenv("UPGRADE_PARTS"))
	if len(steps) == 0 {
		t.Fatal("this test needs $UPGRADE_PARTS: make test-upgrades")
	}
	t.Setenv("SLIPWAY_HOME", t.TempDir())
	// A lone worker would not be drained.
	const hosts = `
  hosts:
    - {roles: [master], container: {count: 3}}
    - {roles: [node], container: {ports: ["18380:30080"]}}
    - {roles: [worker], container: {}}
`
	c, app := newCluster(t, "minors", hosts), t.TempDir()
	nodes := []string{c.node("master-1"), c.node("master-2"), c.node("master-3"), c.node("node-1"), c.node("node2-1")}
	c.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_PARTS"))
	writeFile(t, filepath.Join(app, "Kubefile"), "FROM scratch\nCOPY . .\nCMD [\"kubectl apply -f ledger.yaml\"]\n")
	writeFile(t, filepath.Join(app, "ledger.yaml"), ledger)
	writeFile(t, filepath.Join(app, ".sealignore"), busybox.Name+"\n")
	c.must(t, "slipway", "image", "build", "--tag", "e2e/ledger:1", app)
	c.apply(t)
	c.loadBusybox(t, nodes[3:]...)
	c.rewrite(t, "\n  image: ["+newerBase+", e2e/ledger:1]"+hosts)
	c.apply(t)
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")

	var rows []string
	addRow := func(t *testing.T, row string) {
		c.kubectl(t, "exec", "deployment/ledger", "--", "sh", "-c", "echo "+row+" >>/rows/row")
		rows = append(rows, row)
	}
	addRow(t, "first")
	for _, parts := range steps {
		version := partVersion(t, parts, "kubernetes")
		t.Run(version, func(t *testing.T) {
			c.must(t, "slipway", "image", "base", "--from", parts)
			c.rewrite(t, "\n  image: [kubernetes:"+version+", e2e/ledger:1]"+hosts)
			upgraded := c.try(t, c.scaleArgs("upgrade", "kubernetes:"+version)...)
			t.Log(upgraded.stderr)
			c.wantMembers(t, decodeResult(t, upgraded.expect(t, 0)), nodes...)
			c.wantKubernetes(t, version)
			wantEqual(t, "etcd's images", c.get(t, "{.items[*].spec.containers[*].image}", "pods", "--namespace", "kube-system", "--selector", "component=etcd"),
				strings.TrimSpace(strings.Repeat(" slipway.local/etcd:"+partVersion(t, parts, "etcd"), 3)))
			wantEqual(t, "the rows that are served", c.must(t, fetchRow("18380")...), strings.Join(rows, "\n"))
			addRow(t, version)
		})
	}
	t.Run("the newest is backed up and restored", func(t *testing.T) {
		backup := filepath.Join(t.TempDir(), "backup.tar.gz")
		c.must(t, "slipway", "backup", "--cluster", c.name, "--to", backup)
		c.kubectl(t, "delete", "configmap", "precious")
		c.wantMembers(t, decodeResult(t, c.must(t, c.restoreArgs(backup, "-f", c.file, "--yes")...)), nodes...)
		c.eventually(t, rows, fetchRow("18380")...)
	})
}

func partVersion(t *testing.T, parts, part string) string {
	return regexp.MustCompile(`(?m)^` + part + `: (.*)$`).FindStringSubmatch(readFile(t, filepath.Join(parts, "versions.yaml")))[1]
}
