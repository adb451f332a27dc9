//go:build e2e && full

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// TestThisMachineAsANode runs Slipway inside a lab host, and never on the machine of the tests.
func TestThisMachineAsANode(t *testing.T) {
	hosts, lab := startHosts(t, 2), shell{}
	master, worker := hostContainer(hosts[0]), hostContainer(hosts[1])
	in := func(container string, argv ...string) []string {
		return append([]string{"docker", "exec", "--interactive", "--env", "SLIPWAY_HOME=/var/tmp/home", container}, argv...)
	}
	slipway := func(container string, args ...string) []string {
		return in(container, append([]string{"/var/tmp/slipway"}, args...)...)
	}
	archive := filepath.Join(t.TempDir(), "base.tar")
	lab.must(t, "slipway", "image", "save", "kubernetes:v1.34.3", "--to", archive)
	for name, from := range map[string]string{"slipway": lab.must(t, "sh", "-c", "command -v slipway"), "key": os.Getenv("LAB_SSH_KEY"), "base.tar": archive} {
		lab.must(t, "docker", "cp", "--follow-link", from, master+":/var/tmp/"+name)
	}
	lab.must(t, slipway(master, "image", "load", "/var/tmp/base.tar")...)
	lab.must(t, in(master, "systemctl", "stop", "ssh")...)

	const sealos = "{apiVersion: apps.sealos.io/v1beta1, kind: Cluster, metadata: {name: solo}, spec: {image: [kubernetes:v1.34.3]}}"
	wantReady(t, decodeResult(t, lab.feed(t, sealos, in(master, "sh", "-c", "umask 077; /var/tmp/slipway apply -f - -o json")...).expect(t, 0)), 1)
	wantWords(t, lab.must(t, in(master, "kubectl", "get", "nodes")...), nodeName(t, hosts[0]), "Ready")
	wantEqual(t, "changed by a second apply", decodeResult(t, lab.feed(t, sealos, slipway(master, "apply", "-f", "-", "-o", "json")...).expect(t, 0)).Changed, false)
	wantEqual(t, "a pipe", lab.feed(t, "hello", slipway(master, "exec", "--node", "localhost", "--", "cat")...).expect(t, 0), "hello")

	wantReady(t, decodeResult(t, lab.must(t, slipway(master, "scale-up", "--nodes", hosts[1], "--ssh-key", "/var/tmp/key", "-o", "json")...)), 2)
	lab.must(t, slipway(master, "status")...)
	lab.must(t, slipway(master, "backup", "--to", "/var/tmp/backup.tar.gz")...)
	wantWords(t, lab.try(t, slipway(master, "node", "reboot", "--yes")...).stderr, "Slipway runs on this node")

	lab.must(t, slipway(master, "reset", "--yes", "--cluster", "solo")...)
	for _, container := range []string{master, worker} {
		lab.must(t, in(container, "sh", "-c", "test ! -e /etc/kubernetes -a ! -e /etc/slipway && ! grep -s client-key /root/.kube/config && ! pgrep -x 'kubelet|etcd|containerd'")...)
	}
}
