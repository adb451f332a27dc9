//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/slipway/slipway/pkg/processor"
)

const productionSpec = `
  image: [kubernetes:v1.34.3, e2e/ledger:1]
  backup: {keep: 2, recipients: [%s]}
  hosts: [{roles: [master], ips: [%s]}, {roles: [node], ips: [%s]}]
`

// production is a database on SSH hosts, to which all that years can bring happens in order.
type production struct {
	*cluster
	// recipient and identity are the public key of backups, and the file with the private one.
	recipient, identity string
	backup              string
	masters             []string
	worker              string
}

func newAgeKey(t *testing.T) (recipient, identity string) {
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // Debian's age knows no post-quantum keys
	if err != nil {
		t.Fatal(err)
	}
	return key.Recipient().String(), writeFile(t, filepath.Join(t.TempDir(), "key.txt"), key.String()+"\n")
}

func TestYearsInProduction(t *testing.T) {
	old, fresh := startHosts(t, 4), startHosts(t, 2)
	shell{}.buildImage(t, shopRegistry(t), "ledger")
	c := &production{masters: old[:3], worker: old[3], backup: filepath.Join(t.TempDir(), "prod.tar.gz.age")}
	c.recipient, c.identity = newAgeKey(t)
	c.cluster = newHostCluster(t, "prod", fmt.Sprintf(productionSpec, c.recipient, strings.Join(c.masters, ", "), c.worker))
	c.shell = c.with("SLIPWAY_OPERATOR=olga")
	wantReady(t, c.apply(t), 4)
	c.inDatabase(t, `echo forty-two >row; chown 12:34 row; chmod 640 row; ln row twin; ln -s row link; dd if=/dev/zero of=holes bs=1 count=1 seek=1G 2>/dev/null`)

	// A check that fails keeps only those from running that build on it.
	t.Run("people have credentials of their own", c.checkPeople)
	t.Run("masters take snapshots", c.checkSnapshots)
	t.Run("a killed backup leaves no pod paused", c.checkKilledBackup)
	backedUp := t.Run("an encrypted backup has the volume as at one instant", c.checkBackup)
	t.Run("one master of three goes on, and the others cannot return", c.checkLostQuorum)
	if backedUp {
		step := inOrder(t)
		step("new hosts get all back", func(t *testing.T) { c.checkNewHosts(t, old, fresh) })
		step("a snapshot brings objects back, and leaves the volumes", c.checkSnapshotRestore)
	}
}

func (c *production) inDatabase(t *testing.T, line string) string {
	t.Helper()
	return c.kubectl(t, "--namespace", "ledger", "exec", "db-0", "--", "sh", "-ec", "cd /data; "+line)
}

func (c *production) slipway(args ...string) []string {
	return append(append([]string{"slipway"}, args...), "--cluster", c.name, "-o", "json")
}

func (c *production) snapshots(t *testing.T) []processor.Snapshot {
	t.Helper()
	return decode[[]processor.Snapshot](t, c.must(t, c.slipway("backup", "list")...))
}

const snapshotNow = "sleep 1; /opt/slipway/bin/slipway-snapshot now"

func (c *production) checkSnapshots(t *testing.T) {
	master := hostContainer(c.masters[0])
	c.on(t, master, "systemctl is-active slipway-snapshot.timer && systemctl start slipway-snapshot.service && sleep 1 && systemctl start slipway-snapshot.service")
	wantEqual(t, "snapshots while none is due", len(c.snapshots(t)), 1)
	c.on(t, master, snapshotNow+" && "+snapshotNow)
	kept := c.snapshots(t)
	wantEqual(t, "snapshots that are kept", len(kept), 2)
	wantEqual(t, "their modes", c.on(t, master, "cd /var/lib/slipway/snapshots && stat -c %a . *.db | xargs"), "700 600 600")

	// This kubectl loses a piece of what etcd sends.
	c.on(t, master, `cd /usr/local/bin && cp kubectl /var/tmp/kubectl && printf '#!/bin/sh\n/var/tmp/kubectl "$@" | sed 3d\n' >/var/tmp/lossy && chmod +x /var/tmp/lossy &&
		! unshare --mount sh -c 'mount --bind /var/tmp/lossy kubectl && /opt/slipway/bin/slipway-snapshot now'`)
	wantEqual(t, "the snapshots after a bad one", fmt.Sprint(c.snapshots(t)), fmt.Sprint(kept))
	c.wantProblem(t, processor.ProblemBackup, nodeName(t, c.masters[0]), "has not sent all")
	c.on(t, master, "systemctl start slipway-snapshot.service")
	c.must(t, c.slipway("status")...)
}

// countInPairs writes each number first to a and then to z, which sort around a large file.
const countInPairs = `head -c 60000000 /dev/urandom >large
	(n=0; while [ ! -e stop ]; do n=$((n+1)); echo $n >>a; echo $n >>z; touch large; usleep 5000; done) >/dev/null 2>&1 &`

func (c *production) checkKilledBackup(t *testing.T) {
	worker := hostContainer(c.worker)
	c.inDatabase(t, countInPairs)
	// This du holds the copy up while the pod is paused.
	c.on(t, worker, `printf '#!/bin/sh\ncase $2 in --files0*) touch /tmp/paused; sleep 600;; esac\nexec /usr/bin/du "$@"\n' >/usr/local/bin/du; chmod +x /usr/local/bin/du`)
	defer c.on(t, worker, "rm /usr/local/bin/du")
	backup := c.command(t, c.slipway("backup", "--to", c.backup)...)
	if err := backup.Start(); err != nil {
		t.Fatal(err)
	}
	const writes = `cd /var/lib/slipway/volumes/*db-0 && before=$(wc -l <a) && sleep 0.5 && if [ "$before" = "$(wc -l <a)" ]; then echo paused; else echo writing; fi`
	c.eventually(t, nil, "docker", "exec", worker, "test", "-e", "/tmp/paused")
	wantEqual(t, "the database", c.on(t, worker, writes), "paused")
	_, _ = backup.Process.Kill(), backup.Wait()
	c.eventually(t, []string{"writing"}, "docker", "exec", worker, "sh", "-c", writes)
	c.on(t, worker, "pkill -x sleep -P $(pgrep -x du) || true")
}

func (c *production) checkBackup(t *testing.T) {
	result := decode[processor.BackupResult](t, c.must(t, c.slipway("backup", "--to", c.backup)...))
	c.inDatabase(t, "touch stop")
	if !result.Encrypted || len(result.Volumes) != 1 || result.Volumes[0].Claim != "ledger/data-db-0" {
		t.Errorf("got %+v", result)
	}
	wantWords(t, c.must(t, "sh", "-c", `age --decrypt --identity "$1" "$2" | tar -tz`, "sh", c.identity, c.backup), "etcd.db", "volumes/0.tar.000000")
	wantWords(t, c.try(t, c.slipway("backup", "--to", c.backup, "--no-volumes")...).expect(t, 3), "it holds volumes")
	c.eventually(t, []string{"none"}, "docker", "exec", hostContainer(c.worker), "sh", "-c", "ls -d /var/lib/slipway/volumes/.slipway-* || echo none")
}

func (c *production) checkLostQuorum(t *testing.T) {
	gone, survivor := c.masters[:2], c.masters[2]
	started := c.get(t, "{.status.containerStatuses[0].state}", "--namespace", "ledger", "pod", "db-0")
	c.kubectl(t, "create", "configmap", "latest", "--from-literal", "word=kept")
	c.eventually(t, []string{"kept"}, askOwnAPI(hostContainer(survivor), "get", "configmap", "latest", "-o", "yaml")...)
	c.must(t, append([]string{"docker", "kill"}, containersOf(gone)...)...)
	wantWords(t, c.try(t, c.scaleArgs("scale-down", "--masters", strings.Join(gone, ","))...).expect(t, 3), "restore --from "+nodeName(t, survivor))

	wantReady(t, c.scale(t, "restore", "--from", survivor), 2)
	wantEqual(t, "the latest write", c.get(t, "{.data.word}", "configmap", "latest"), "kept")
	wantEqual(t, "the database's container", c.get(t, "{.status.containerStatuses[0].state}", "--namespace", "ledger", "pod", "db-0"), started)
	c.must(t, c.slipway("status")...)

	c.must(t, append([]string{"docker", "start"}, containersOf(gone)...)...)
	for _, master := range containersOf(gone) {
		c.eventually(t, []string{"permanently removed"}, "docker", "exec", master, "sh", "-c", "cat /var/log/pods/kube-system_etcd-*/etcd/*.log | grep 'permanently removed'")
		if got := c.try(t, askOwnAPI(master, "get", "configmap", "latest", "--request-timeout", "3s")...); got.code == 0 {
			t.Errorf("%s serves the cluster of before", master)
		}
	}
	c.must(t, c.slipway("node", "clean", gone[0], "--yes")...)
	c.on(t, hostContainer(gone[0]), "test ! -e /etc/kubernetes/pki/ca.key && ! pgrep -x kubelet")
	wantWords(t, c.try(t, c.slipway("node", "clean", c.worker, "--yes")...).expect(t, 3), "is a node of the cluster")
	c.must(t, "docker", "kill", hostContainer(gone[1]))
	wantReady(t, c.scale(t, "scale-up", "--masters", gone[0]), 3)
	wantWords(t, c.must(t, askOwnAPI(hostContainer(gone[0]), "get", "configmap", "latest", "-o", "yaml")...), "kept")
	c.must(t, c.slipway("status")...)
}

func (c *production) checkNewHosts(t *testing.T, old, fresh []string) {
	c.try(t, append([]string{"docker", "kill"}, containersOf(old)...)...)
	c.must(t, c.slipway("reset", "--yes", "--forget")...)
	wantEqual(t, "a forgotten cluster is listed", strings.Contains(c.must(t, "slipway", "list"), c.name), false)

	c.masters, c.worker = fresh[:1], fresh[1]
	c.rewrite(t, "\n  ssh: {pk: "+os.Getenv("LAB_SSH_KEY")+"}"+fmt.Sprintf(productionSpec, c.recipient, fresh[0], fresh[1]))
	wantWords(t, c.try(t, c.restoreArgs(c.backup, "-f", c.file)...).expect(t, 2), "--identity")
	wantReady(t, decodeResult(t, c.must(t, c.restoreArgs(c.backup, "-f", c.file, "--identity", c.identity)...)), 2)
	wantEqual(t, "the rows", c.inDatabase(t, `cat link; stat -c '%u:%g %a %h' twin; stat -c %s holes; [ "$(du -k holes | cut -f1)" -lt 100 ]`), "forty-two\n12:34 640 2\n1073741825")
	c.inDatabase(t, `ahead=$(($(wc -l <a) - $(wc -l <z))); [ -s z ]; [ $ahead = 0 ] || [ $ahead = 1 ]`)
	wantEqual(t, "pulls that have failed", c.kubectl(t, "get", "events", "--namespace", "ledger", "--field-selector", "reason=Failed", "--output", "name"), "")
	c.must(t, c.slipway("status")...)
}

func (c *production) checkSnapshotRestore(t *testing.T) {
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	dora := c.grant(t, "dora")
	c.on(t, hostContainer(c.masters[0]), snapshotNow)
	c.must(t, c.slipway("access", "revoke", "dora")...)
	c.kubectl(t, "delete", "configmap", "precious")
	c.inDatabase(t, "echo later >row")
	wantReady(t, c.scale(t, "restore", "--snapshot", c.snapshots(t)[0].Name), 2)
	wantEqual(t, "the ConfigMap", c.get(t, "{.data.word}", "configmap", "precious"), "kept")
	c.eventually(t, []string{"later"}, "kubectl", "--namespace", "ledger", "exec", "db-0", "--", "cat", "/data/row")
	wantWords(t, dora.try(t, "kubectl", "get", "pods").stderr, "Forbidden")

	// On the same hosts, the backup's volume takes the place of the present one, which is kept.
	wantReady(t, decodeResult(t, c.must(t, c.restoreArgs(c.backup, "-f", c.file, "--identity", c.identity, "--yes")...)), 2)
	c.eventually(t, []string{"forty-two"}, "kubectl", "--namespace", "ledger", "exec", "db-0", "--", "cat", "/data/row")
	wantEqual(t, "the later row", c.on(t, hostContainer(c.worker), "cat /var/lib/slipway/volumes/*.before-restore-*/row"), "later")
}
