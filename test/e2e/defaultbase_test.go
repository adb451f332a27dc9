//go:build e2e && full

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestAClusterThatNamesNoBaseKeepsItsVersion(t *testing.T) {
	c := newCluster(t, "unnamed", oneMaster)
	home, app := t.TempDir(), t.TempDir()
	c.shell = c.with("SLIPWAY_HOME="+home, "WORD=correct horse battery staple")
	writeFile(t, c.file, `apiVersion: slipway/v1
kind: Cluster
metadata: {name: `+c.name+`}
spec:
  image: e2e/from-windows:1
  secretEnv: [{name: WORD}]
  hosts: [{roles: [master], container: {}}]
`)
	writeFile(t, filepath.Join(app, "Kubefile"), "FROM scratch\r\nCOPY . .\r\nCMD [\"bash install.sh\"]\r\n")
	writeFile(t, filepath.Join(app, "install.sh"), "\uFEFF#!/bin/bash\r\nset -e\r\nkubectl create configmap ran\r\necho \"login $(echo \"u:$WORD\" | base64)\"\r\n")
	c.must(t, "slipway", "image", "build", "-t", "e2e/from-windows:1", app)
	c.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS"))
	older := c.must(t, filepath.Join(os.Getenv("LAB_OLDER_PARTS"), "bin/kubeadm"), "version", "--output", "short")
	wantOlder := func() {
		t.Helper()
		wantEqual(t, "version", c.get(t, "{.items[*].status.nodeInfo.kubeletVersion}", "nodes"), older)
		c.kubectl(t, "get", "configmap", "ran")
	}

	c.apply(t)
	wantOlder()
	logs := c.must(t, "grep", "-rh", "login ", filepath.Join(home, "logs"))
	wantEqual(t, "the secret is masked", strings.Contains(logs, "login ***"), true)

	bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
	c.must(t, "slipway", "support-bundle", "-f", c.file, "--to", bundle)
	key := regexp.MustCompile(`secret: "(.*?)"`).FindStringSubmatch(c.on(t, c.node("master-1"), "cat /etc/kubernetes/pki/encryption/config.yaml"))[1]
	wantEqual(t, "the bundle has the key for Secrets", strings.Contains(c.must(t, "tar", "-xzOf", bundle), key), false)

	// Neither a newer base nor a machine that knows nothing of the cluster changes it.
	c.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_PARTS"))
	wantWords(t, c.must(t, "slipway", "gen", "--cluster", c.name), older)
	c.must(t, "find", home, "-name", c.name+".json", "-delete")
	wantEqual(t, "changed by a second apply", c.apply(t).Changed, false)

	backup := filepath.Join(t.TempDir(), "backup")
	c.must(t, "slipway", "backup", "-f", c.file, "--to", backup)
	c.must(t, "slipway", "stop", "-f", c.file)
	c.apply(t)
	wantOlder()
	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	c.must(t, "slipway", "restore", "--yes", "-f", c.file, backup)
	wantOlder()
}
