//go:build e2e && full

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// TestMaintenance has SSH hosts as masters and as a worker, and a client on a worker that stays up.
func TestMaintenance(t *testing.T) {
	hosts := startHosts(t, 5)
	masters, client, worker := hosts[:3], hosts[3], hosts[4]
	allowReboots(t, hosts)
	c := newHostCluster(t, "care", fmt.Sprintf("\n  hosts: [{roles: [master], ips: [%s]}, {roles: [node], ips: [%s, %s]}]\n", strings.Join(masters, ", "), client, worker))
	slipway := func(args ...string) []string {
		return append(append([]string{"slipway"}, args...), "--cluster", c.name)
	}
	wantWords(t, c.try(t, c.applyArgs("--dry-run", "--debug")...).stderr, "time-fsync /var/lib/etcd")
	c.apply(t)
	c.loadBusybox(t, hostContainer(client), hostContainer(worker))
	c.feed(t, servedDeployment, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout", "2m")

	t.Run("exec on one node is a pipe", func(t *testing.T) {
		const data = "no end of line, \x00 and \xff"
		wantEqual(t, "the output", c.feed(t, data, "slipway", "exec", "--cluster", c.name, "--node", worker, "--", "cat").stdout, data)
		wantEqual(t, "with input that never ends", c.must(t, "bash", "-c", `exec 3< <(sleep 600 2>&-); timeout 60 slipway exec --cluster "$1" --node "$2" -- echo done <&3; kill $!`, "bash", c.name, worker), "done")
	})

	t.Run("nodes reboot with no failed request", func(t *testing.T) {
		rebooted := slices.Concat(masters, []string{worker})
		wantNoFailure := c.pollFrom(t, hostContainer(client), nodeName(t, client))
		c.must(t, slipway(slices.Concat([]string{"node", "reboot", "--yes"}, rebooted)...)...)
		wantNoFailure()
		restarts := c.must(t, append([]string{"docker", "inspect", "--format", "{{.RestartCount}}"}, containersOf(hosts)...)...)
		wantEqual(t, "the hosts' reboots", strings.Join(strings.Fields(restarts), " "), "1 1 1 0 1")
		wantEqual(t, "cordoned", c.get(t, "{.items[*].spec.unschedulable}", "nodes"), "")
		c.must(t, slipway("status")...)
	})

	t.Run("a drained node stays so until it is resumed", func(t *testing.T) {
		podsOn := func(host string) string {
			return c.kubectl(t, "get", "pods", "--output", "name", "--field-selector", "spec.nodeName="+nodeName(t, host))
		}
		c.must(t, slipway("node", "drain", client)...)
		c.apply(t)
		wantEqual(t, "its pods", podsOn(client), "")
		wantEqual(t, "cordoned", c.get(t, "{.items[*].spec.unschedulable}", "nodes"), "true")
		wantWords(t, c.try(t, slipway("node", "reboot", "--yes", worker, "--drain-timeout", "8s")...).stderr, "disruption budget")
		c.must(t, slipway("node", "resume", nodeName(t, client))...)
		wantEqual(t, "cordoned", c.get(t, "{.items[*].spec.unschedulable}", "nodes"), "")
	})
}

// allowReboots has the engine start a host again when its systemd ends with the error code that asks for a reboot.
func allowReboots(t *testing.T, hosts []string) {
	t.Helper()
	shell{}.must(t, append([]string{"docker", "update", "--restart", "on-failure"}, containersOf(hosts)...)...)
}
