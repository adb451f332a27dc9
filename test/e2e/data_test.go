//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// askOwnAPI is a kubectl command that goes to a master's own API server.
func askOwnAPI(master string, args ...string) []string {
	return append([]string{"docker", "exec", master, "kubectl", "--kubeconfig", "/etc/kubernetes/super-admin.conf", "--request-timeout", "3s"}, args...)
}

// unprotect gives a master the etcd that it would have in a cluster from before founders were protected.
func (c *cluster) unprotect(t *testing.T, master string) {
	c.on(t, master, `cd /etc/kubernetes && sed -E '/--initial-cluster-state=/d' manifests/etcd.yaml >etcd.yaml && mv etcd.yaml manifests/`)
}

// wantPrecious looks for the ConfigMap of that name in a backup.
func (c *cluster) wantPrecious(t *testing.T, backup string) {
	t.Helper()
	wantWords(t, c.must(t, "sh", "-c", `tar -xOf "$0" etcd.db | grep -ao /registry/configmaps/default/precious`, backup), "precious")
}

const (
	loseEtcdData = "mv /var/lib/etcd/member $(mktemp -d -p /root)"
	// Every tenth page, so that some are in use wherever etcd has put its keys.
	corruptEtcdData = `db=/var/lib/etcd/member/snap/db
		for page in $(seq 4 10 $(($(stat -c %s $db) / 4096 - 1))); do dd if=/dev/urandom of=$db bs=4096 seek=$page count=1 conv=notrunc status=none; done`
	// Within the record's Secret, which the API server then cannot decrypt, and the head of a page that etcd seldom reads.
	corruptColdEtcdData = `db=/var/lib/etcd/member/snap/db
		offsets() { grep -abo "$1" $db | cut -d: -f1; }
		spoil() { printf 'a bad sector' | dd of=$db bs=1 seek=$1 conv=notrunc status=none; }
		for at in $(offsets /registry/secrets/kube-system/slipway-record); do spoil $((at + 200)); done
		for at in $(offsets /registry/clusterroles/system:node-problem-detector); do
			page=$((at / 4096))
			until [ $(od -An -tu8 -j $((page * 4096)) -N 8 $db) = $page ] || [ $page = 2 ]; do page=$((page - 1)); done
			echo $page
		done | sort -u | while read -r page; do spoil $((page * 4096)); done`
)

// TestLostData damages what a cluster has of its own data, first on one master and then on three.
func TestLostData(t *testing.T) {
	c := newCluster(t, "data", masterAndWorker)
	master := func(n int) string { return c.node(fmt.Sprint("master-", n)) }
	founder, worker := master(2), c.node("node-1")
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	backupArgs := []string{"slipway", "backup", "--cluster", c.name, "--to", backup, "-o", "json"}
	step := inOrder(t)
	step("a create that is interrupted once Init is done keeps its cluster", func(t *testing.T) {
		c.signalAt(t, os.Interrupt, []string{"[kubelet-check]"}, c.applyArgs("--debug")...).expect(t, 1)
		wantEqual(t, "kubeadm left running", c.on(t, worker, "pgrep -x kubeadm || true"), "")
		wantWords(t, c.kubectl(t, "get", "nodes"), master(1))
		wantReady(t, c.apply(t), 2)
	})
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	fetchFile := func(t *testing.T) {
		writeFile(t, c.file, c.must(t, "slipway", "status", "--cluster", c.name, "-o", "clusterfile"))
	}

	step("a master goes in the same run in which its successor finishes joining", func(t *testing.T) {
		c.signalAt(t, os.Kill, []string{"JoinMasters", "join etcd"}, c.scaleArgs("scale-up", "--masters", "1")...)
		c.wantMembers(t, c.scale(t, "scale-down", "--masters", master(1)), founder, worker)
		fetchFile(t)
	})

	step("any sound copy of the record does", func(t *testing.T) {
		c.on(t, founder, "truncate -s 200 /etc/slipway/record.json")
		health := c.wantProblem(t, processor.ProblemDrift, founder, "record.json", "damaged")
		wantEqual(t, "problems", len(health.Problems), 1)
		wantReady(t, health.Result, 2)
		c.must(t, backupArgs...)
		c.must(t, "slipway", "certs", "renew", "--cluster", c.name)
		c.wantMembers(t, c.apply(t), founder, worker)

		c.kubectl(t, "patch", "secret", "slipway-record", "--namespace", "kube-system", "--patch", `{"stringData": {"record.json": "{"}}`)
		c.wantProblem(t, processor.ProblemDrift, "", "slipway-record", "damaged")
		c.must(t, backupArgs...)
		c.wantMembers(t, c.apply(t), founder, worker)
	})

	step("data that only a running etcd still has is saved", func(t *testing.T) {
		// The folders stay: etcd lists them every 30 seconds, and exits if it cannot.
		c.on(t, founder, "mv "+etcdDatabase+" /var/lib/moved")
		c.wantProblem(t, processor.ProblemEtcd, "", "save it now")
		c.must(t, "slipway", "backup", "--cluster", c.name, "--to", backup+".salvaged")
		c.wantPrecious(t, backup+".salvaged")
		c.on(t, founder, "mv /var/lib/moved "+etcdDatabase)
	})

	good := readFile(t, backup)
	wantLost := func(t *testing.T, words ...string) {
		t.Helper()
		c.wantProblem(t, processor.ProblemEtcd, founder, words...)
		c.wantProblem(t, processor.ProblemEtcd, "", "data is lost", "slipway restore")
		for _, argv := range [][]string{
			c.applyArgs(), c.scaleArgs("scale-up", "--nodes", "1"), backupArgs, {"slipway", "certs", "renew", "--cluster", c.name},
		} {
			refused := c.try(t, argv...)
			refused.expect(t, 3)
			wantWords(t, refused.stderr, "data is lost", "slipway restore")
		}
		wantWords(t, c.try(t, "slipway", "kubeconfig", "--cluster", c.name).stderr, "data is lost")
		wantEqual(t, "the backup is as it was", readFile(t, backup) == good, true)
	}

	step("the only master's database is corrupt", func(t *testing.T) {
		c.on(t, founder, corruptColdEtcdData)
		if c.try(t, backupArgs...).code == 0 {
			t.Error("the backup succeeded")
		}
		wantLost(t, "cannot start on the data")
	})

	step("its database is corrupt all over", func(t *testing.T) {
		c.wantMembers(t, decodeResult(t, c.must(t, c.restoreArgs(backup, "--yes")...)), founder, worker)
		c.on(t, founder, corruptEtcdData)
		if c.try(t, backupArgs...).code == 0 {
			t.Error("the backup succeeded")
		}
		wantLost(t, "cannot start on the data")
	})

	step("the only master has lost its data", func(t *testing.T) {
		c.on(t, founder, loseEtcdData)
		wantLost(t, "missing from /var/lib/etcd")
	})

	step("the only master of an older cluster has founded an empty one", func(t *testing.T) {
		c.on(t, founder, `sed -i -E 's|(--initial-cluster=).*(`+founder+`=[^,]*).*|\1\2|' /etc/kubernetes/manifests/etcd.yaml`)
		c.unprotect(t, founder)
		c.must(t, "docker", "restart", "--time", "0", founder)
		// The apply begins when etcd has new data, and the API server cannot yet tell which.
		c.eventually(t, []string{".wal"}, "docker", "exec", founder, "ls", "/var/lib/etcd/member/wal")
		c.on(t, founder, "systemctl stop kubelet; pkill -KILL -x kube-apiserver || true")
		wantWords(t, c.applyFails(t, 1).Error.Message, "data is lost", "empty cluster")
		wantLost(t, "empty cluster")
		c.on(t, founder, "truncate -s 10 /etc/kubernetes/pki/ca.key")
		c.wantMembers(t, decodeResult(t, c.must(t, c.restoreArgs(backup, "--yes")...)), founder, worker)
	})

	all := []string{founder, master(3), master(4), worker}
	step("three masters", func(t *testing.T) {
		c.wantMembers(t, c.scale(t, "scale-up", "--masters", "2"), all...)
		fetchFile(t)
		c.kubectl(t, "label", "node", founder, "rack=seven")
	})
	wantRejoined := func(t *testing.T, lost string, words ...string) {
		t.Helper()
		c.wantProblem(t, processor.ProblemEtcd, lost, append(words, "slipway apply")...)
		c.must(t, backupArgs...)
		c.wantPrecious(t, backup)
		result := c.apply(t)
		wantChange(t, result.Changes, processor.ActionRepair, lost, "join etcd again")
		c.wantMembers(t, result, all...)
		wantWords(t, c.must(t, askOwnAPI(lost, "get", "configmap", "precious", "--output", "yaml")...), "word: kept")
	}

	step("the founder of an older cluster has founded a second one", func(t *testing.T) {
		c.must(t, "docker", "kill", master(3), master(4))
		c.unprotect(t, founder)
		c.on(t, founder, loseEtcdData)
		c.must(t, "docker", "restart", "--time", "0", founder)
		c.eventually(t, []string{"ok"}, askOwnAPI(founder, "get", "--raw", "/readyz")...)
		wantWords(t, c.applyFails(t, 3).Error.Message, "data is lost", master(3))
		c.must(t, "docker", "start", master(3), master(4))
		for _, other := range all[1:3] {
			c.eventually(t, []string{"ok"}, askOwnAPI(other, "get", "--raw", "/readyz")...)
		}
		c.signalAt(t, os.Kill, []string{"Repair", "to etcd again"}, c.applyArgs()...)
		wantRejoined(t, founder)
		wantEqual(t, "the user's label", c.get(t, "{.metadata.labels.rack}", "node", founder), "seven")
		wantWords(t, c.on(t, founder, "ls /var/lib/etcd"), "set-aside-")
	})

	step("one of three databases is corrupt", func(t *testing.T) {
		c.on(t, master(3), corruptEtcdData)
		wantRejoined(t, master(3), "cannot start on the data")
		wantEqual(t, "changed", c.apply(t).Changed, false)
	})

	step("a scheduler that does not run is a problem", func(t *testing.T) {
		c.on(t, master(4), `cd /etc/kubernetes && sed 's/- kube-scheduler$/&\n    - --mistyped/' manifests/kube-scheduler.yaml >next && mv next manifests/kube-scheduler.yaml`)
		c.eventually(t, []string{"gone"}, "docker", "exec", master(4), "sh", "-c", "pgrep -x kube-scheduler || echo gone")
		c.eventually(t, []string{master(4) + ": kube-scheduler is not running"}, "sh", "-c", "! slipway status --cluster "+c.name)
	})
}
