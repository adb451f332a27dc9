//go:build e2e && full

package e2e

import (
	"strings"
	"testing"
)

// usedHost has what an earlier cluster and a hardened system leave, and Slipway can live with.
const usedHost = `
mv /usr/local /var/usrlocal && ln -s ../var/usrlocal /usr/local
mkdir -p /etc/cni/net.d /etc/containerd/conf.d /etc/systemd/system/containerd.service.d /lib/modules
echo '{"cniVersion":"0.3.1","name":"old","plugins":[{"type":"gone"}]}' >/etc/cni/net.d/05-old.conflist
echo 'not TOML' >/etc/containerd/conf.d/old.toml
echo KUBELET_EXTRA_ARGS=--no-such-flag >/etc/default/kubelet
printf '[Service]\nLimitCORE=0\n' >/etc/systemd/system/containerd.service.d/limits.conf
for program in runc containerd-shim-runc-v2 ctr kubeadm; do cp /bin/false /usr/local/sbin/$program; done
systemctl mask --quiet kubelet.service
systemctl mask --quiet --runtime containerd.service
for folder in /usr /var/lib; do mount --bind $folder $folder; done
mount -o remount,bind,ro /usr
mount -o remount,bind,noexec /var/lib`

func TestAHostWithAPast(t *testing.T) {
	takeTurn(t)
	host := startHosts(t, 1)[0]
	spec := "\n  hosts:\n    - {roles: [master], ips: [" + host + "]}\n"
	c := newHostCluster(t, "used", spec)
	on := func(t *testing.T, line string) string { return c.on(t, hostContainer(host), line) }
	on(t, "set -e; hostname "+strings.Repeat("n", 58)+".test"+usedHost)
	before := hostListing(t, host)
	step := inOrder(t)

	step("what cannot work is refused by name", func(t *testing.T) {
		const dropIns = "/run/systemd/system/kubelet.service.d"
		on(t, `set -e; mkdir `+dropIns+`; printf '[Service]\nExecStart=\nExecStart=/usr/bin/kubelet\n' >`+dropIns+`/10-kubeadm.conf
			mount -t tmpfs -o noexec tmpfs /opt; mount -o remount,bind,ro /etc/hosts
			systemd-run --unit taker -p Type=exec systemd-socket-activate --listen 2381 --accept true`)
		c.eventually(t, []string{":2381"}, "docker", "exec", hostContainer(host), "ss", "-ltn")
		wantWords(t, c.applyFails(t, 3).Error.Message, dropIns+"/10-kubeadm.conf would change Slipway's unit (ExecStart)",
			"cannot run from /opt/slipway, /opt/cni/bin", "cannot write to /etc/hosts", "port 2381 is taken by systemd-socket")
		on(t, "set -e; rm -r "+dropIns+"; umount /opt; mount -o remount,bind,rw /etc/hosts; systemctl stop taker")
	})
	step("the rest does not matter", func(t *testing.T) {
		wantWords(t, c.must(t, c.applyArgs("--dry-run")...), "set /etc/cni/net.d/05-old.conflist aside until reset")
		wantReady(t, c.apply(t), 1)
		wantEqual(t, "a second apply changed something", c.apply(t).Changed, false)
		c.must(t, "slipway", "status", "-f", c.file)
	})
	step("a later file stays, and a wait shows the harm that it does", func(t *testing.T) {
		const later = "/etc/cni/net.d/00-later.conflist"
		on(t, `echo '{"cniVersion":"1.0.0","name":"later","plugins":[{"type":"absent"}]}' >`+later)
		c.kubectl(t, "-n", "kube-system", "delete", "pods", "-l", "k8s-app=kube-dns", "--force")
		c.eventually(t, []string{"FailedCreatePodSandBox"}, "kubectl", "-n", "kube-system", "get", "events")
		message := c.applyFails(t, 1, "--timeout", "25s").Error.Message
		wantWords(t, message, "FailedCreatePodSandBox", `plugin type="absent"`, later)
		if strings.Contains(message, "--- coredns") {
			t.Errorf("the log of an earlier pod is shown:\n%s", message)
		}
		on(t, "rm "+later)
	})
	step("reset leaves the host as it was", func(t *testing.T) {
		// This stands for a pod that its runtime has lost.
		on(t, "systemd-run --collect --slice kubepods-lost.slice -p KillMode=none sleep 600")
		c.must(t, "slipway", "reset", "--yes", "-f", c.file)
		on(t, "! pgrep -x sleep")
		wantSameListing(t, host, before)
	})
}
