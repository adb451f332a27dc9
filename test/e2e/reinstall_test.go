//go:build e2e && full

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// TestAServerWithANewDisk follows docs/recovery.md for a worker that had two volumes.
func TestAServerWithANewDisk(t *testing.T) {
	hosts := startHosts(t, 2)
	worker := hosts[1]
	c := newHostCluster(t, "disk", fmt.Sprintf("\n  hosts: [{roles: [master], ips: [%s]}, {roles: [node], ips: [%s]}]\n", hosts[0], worker))
	c.apply(t)
	c.loadBusybox(t, hostContainer(worker))
	c.kubectl(t, "apply", "-f", "testdata/databases.yaml")
	for _, workload := range []string{"statefulset/db", "deployment/web"} {
		c.eventually(t, []string{"written"}, "kubectl", "exec", workload, "--", "sh", "-c", "echo kept >/data/row && echo written")
	}
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	c.must(t, "slipway", "backup", "--cluster", c.name, "--to", backup)

	c.must(t, labScript, "hosts", "rm", worker)
	c.must(t, labScript, "hosts", "1", "--tag", hostTag, "--at", worker)
	step := inOrder(t)

	step("apply prints the command that forgets the old host key", func(t *testing.T) {
		refused := decode[failure](t, c.try(t, c.applyArgs()...).stdout).Error.Message
		forget := regexp.MustCompile(`ssh-keygen -R \S+ -f \S*known_hosts`).FindString(refused)
		if forget == "" {
			t.Fatalf("no command in %q", refused)
		}
		c.must(t, "sh", "-c", forget)
	})

	step("apply installs the node anew, and names the volumes", func(t *testing.T) {
		wantWords(t, c.applyFails(t, 1).Error.Message, "default/data-db-0 is missing", "default/uploads is missing")
		c.kubectl(t, "wait", "--for", "condition=Ready", "node/"+nodeName(t, worker), "--timeout", "0")
		c.loadBusybox(t, hostContainer(worker))
	})

	step("one volume comes back from the backup", func(t *testing.T) {
		path := c.get(t, "{.spec.local.path}", "pv", c.get(t, "{.spec.volumeName}", "pvc", "uploads"))
		c.wantProblem(t, processor.ProblemVolume, nodeName(t, worker), "default/uploads is missing", path)
		type volumeCopy struct{ Folders []string }
		copies := decode[struct{ Volumes []volumeCopy }](t, c.must(t, "tar", "-xOf", backup, "slipway-backup.json")).Volumes
		number := slices.IndexFunc(copies, func(each volumeCopy) bool { return slices.Contains(each.Folders, filepath.Base(path)) })
		unpacked := t.TempDir()
		c.must(t, "bash", "-o", "pipefail", "-c", `tar -xOf "$0" --wildcards "volumes/$1.tar.*" | tar -C "$2" -xi --numeric-owner`, backup, fmt.Sprint(number), unpacked)
		c.on(t, hostContainer(worker), "mkdir -p "+filepath.Dir(path))
		c.must(t, "bash", "-o", "pipefail", "-c", `tar -C "$0" -c "$1" | docker exec --interactive "$2" tar -C "$3" -x --numeric-owner`,
			filepath.Join(unpacked, "all"), filepath.Base(path), hostContainer(worker), filepath.Dir(path))
		c.eventually(t, []string{"kept"}, "kubectl", "exec", "deployment/web", "--", "sh", "-c", "cat /data/row")
	})

	step("the other starts empty", func(t *testing.T) {
		c.kubectl(t, "delete", "pvc/data-db-0", "pod/db-0", "--timeout", "2m")
		c.eventually(t, []string{"[]"}, "kubectl", "exec", "statefulset/db", "--", "sh", "-c", `echo "[$(ls /data)]"`)
		c.must(t, "slipway", "status", "--cluster", c.name)
		wantEqual(t, "changed", c.apply(t).Changed, false)
	})
}
