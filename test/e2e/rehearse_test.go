//go:build e2e && full

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const rehearsedSpec = `
  image: [%s, e2e/ledger:%d]
  backup: {recipients: [%s]}
  hosts: [{roles: [master], ips: [%s]}, {roles: [node], ips: [%s], labels: {disk: ssd}}]
`

// TestRehearsingAnUpgrade tries 1.33 to 1.34 with new versions of an application, on the data of a cluster of SSH hosts.
func TestRehearsingAnUpgrade(t *testing.T) {
	shell{}.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS"))
	recipient, identity := newAgeKey(t)
	c, dir := &lifecycle{hosts: startHosts(t, 2), registry: shopRegistry(t)}, t.TempDir()
	spec := func(base string, version int) string {
		return "\n  ssh: {pk: " + os.Getenv("LAB_SSH_KEY") + "}" + fmt.Sprintf(rehearsedSpec, base, version, recipient, c.hosts[0], c.hosts[1])
	}
	c.cluster = newHostCluster(t, "real", fmt.Sprintf(rehearsedSpec, olderBase, 1, recipient, c.hosts[0], c.hosts[1]))
	c.vendor = c.shell
	c.build(t, "ledger:1", nil)
	c.build(t, "ledger:2", ledgerValues("two", "true", "true"))
	// This migration takes every row for a number.
	c.build(t, "ledger:3", ledgerValues("three", "if grep -s [a-z] /data/row; then echo is not a number; exit 1; fi", "true"))
	t.Cleanup(func() {
		c.try(t, "slipway", "image", "rm", "e2e/ledger:1", "e2e/ledger:2", "e2e/ledger:3")
		c.try(t, "slipway", "reset", "--yes", "--cluster", c.name+"-twin")
	})
	c.apply(t)
	c.kubectl(t, "--namespace", "ledger", "exec", "db-0", "--", "sh", "-c", "echo forty-two >/data/row")
	backup, worker := filepath.Join(dir, "real.age"), nodeName(t, c.hosts[1])
	c.must(t, "slipway", "backup", "-f", c.file, "--to", backup)
	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	logins := func() string { return c.on(t, hostContainer(c.hosts[0]), "journalctl --unit ssh | wc -l") }
	untouched, engine := logins(), engineContents(t)
	rehearse := func(t *testing.T, code int, args ...string) (processor.Verdict, outcome) {
		t.Helper()
		got := c.try(t, append([]string{"slipway", "rehearse", "-f", c.file, "--offline", "-o", "json"}, args...)...)
		return decode[processor.Verdict](t, got.expect(t, code)), got
	}
	archive := filepath.Join(dir, "two.tar")

	t.Run("a good version passes, from its archive alone", func(t *testing.T) {
		c.rewrite(t, spec(newerBase, 2))
		c.must(t, "slipway", "image", "save", "-f", c.file, "--to", archive)
		verdict, got := rehearse(t, 0, "--backup", backup, "--identity", identity, "--archive", archive, "--keep", "--", "sh", "-ec",
			`kubectl get nodes --selector disk=ssd --no-headers; kubectl --namespace ledger exec db-0 -- cat /data/row /data/version`)
		wantWords(t, got.stderr, worker, "v1.34.3", "forty-two\ntwo")

		node := verdict.Name + "-" + worker
		gateway := strings.Fields(c.on(t, node, "ip route show default"))[2]
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", ":0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		// The real host, and the machine of the tests by two of its addresses.
		for _, outside := range []string{c.hosts[0] + "/22", gateway + "/" + port, "10.77.1.1/" + port} {
			wantEqual(t, outside, c.on(t, node, "timeout 2 bash -c ': </dev/tcp/"+outside+"' 2>/dev/null && echo open || echo closed"), "closed")
		}
		fromPod := c.try(t, "slipway", "exec", "--cluster", verdict.Name, "--role", "master", "--",
			"kubectl", "--namespace", "ledger", "exec", "db-0", "--", "sh", "-c", "timeout 2 nc "+c.hosts[0]+" 22 </dev/null; echo tried")
		if !strings.Contains(fromPod.stdout, "tried") || strings.Contains(fromPod.stdout, "SSH") {
			t.Errorf("from a pod: %+v", fromPod)
		}
	})

	t.Run("an archive that lacks an image is caught", func(t *testing.T) {
		c.rewrite(t, spec(newerBase, 3))
		verdict, _ := rehearse(t, 1, "--archive", archive)
		wantWords(t, verdict.Failure, "e2e/ledger:3")
	})

	t.Run("a migration that fails on real data is caught", func(t *testing.T) {
		verdict, _ := rehearse(t, 1, "--backup", backup, "--identity", identity)
		wantEqual(t, "where", verdict.FailedAt, "apply")
		wantWords(t, verdict.Failure, "is not a number")
	})
	wantEqual(t, "the real master's logins", logins(), untouched)
	wantEqual(t, "what is in the engine", engineContents(t), engine)
}
