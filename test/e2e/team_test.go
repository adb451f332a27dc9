//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// team is a cluster of SSH hosts, and a colleague of the operator who made it.
type team struct {
	*cluster
	// colleague has another key, home and kubeconfig, and a Clusterfile from the cluster's first day.
	colleague             *cluster
	key                   string
	first, second, worker string
}

func TestScalingHosts(t *testing.T) {
	hosts := startHosts(t, 3)
	c := team{first: hosts[0], second: hosts[1], worker: hosts[2]}
	c.cluster = newHostCluster(t, "replace", fmt.Sprintf(`
  hosts:
    - {roles: [master], ips: [%s]}
    - {roles: [node], ips: [%s], labels: {tier: web}}
`, c.first, c.worker))
	c.admitColleague(t, hosts)
	before := hostListing(t, c.first)

	trace := filepath.Join(t.TempDir(), "trace.json")
	created := c.try(t, c.applyArgs("--trace", trace)...)
	created.expect(t, 0)
	wantChange(t, planned(t, created), processor.ActionAdd, c.worker, "install kubernetes:v1.34.3; write the Node; join")
	wantTraced(t, trace, c.worker, "Bootstrap", "importing images", "waiting for Init", "JoinNodes")
	wantWords(t, created.stderr[max(0, strings.LastIndex(created.stderr, "Took ")):], "Took ", "Preflight ", "Init ", "JoinNodes ")
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")

	t.Run("a colleague looks at the cluster", c.checkLooking)
	t.Run("the lock names its holder, and dies with it", c.checkLock)
	t.Run("an outdated Clusterfile undoes nothing", c.checkOutdatedFile)
	if !t.Run("a master is added while a worker is away, and wiped", c.checkWorkerAway) {
		return
	}
	t.Run("the first master is pruned", func(t *testing.T) {
		c.edit(t, c.first, c.second)
		c.wantMembers(t, c.apply(t, "--prune", "--yes"), nodeName(t, c.second), nodeName(t, c.worker))
		wantWords(t, c.colleague.applyFails(t, 3).Error.Message, "the masters have been replaced")
		wantSameListing(t, c.first, before)
		wantEqual(t, "changed", c.apply(t).Changed, false)
	})
	t.Run("one edit adds a node and removes another", func(t *testing.T) {
		c.edit(t, c.worker, c.first)
		result := c.apply(t, "--prune", "--yes")
		wantChange(t, result.Changes, processor.ActionAdd, c.first, "join")
		wantChange(t, result.Changes, processor.ActionRemove, nodeName(t, c.worker), "drain", "clean the host")
		c.wantMembers(t, result, nodeName(t, c.second), nodeName(t, c.first))
	})
}

func (c *cluster) edit(t *testing.T, old, now string) {
	t.Helper()
	text := readFile(t, c.file)
	wantWords(t, text, old)
	writeFile(t, c.file, strings.Replace(text, old, now, 1))
}

func (c *team) admitColleague(t *testing.T, hosts []string) {
	dir := t.TempDir()
	c.key = filepath.Join(dir, "key")
	c.must(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", c.key)
	for _, host := range hosts {
		c.feed(t, readFile(t, c.key+".pub"), "docker", "exec", "--interactive", hostContainer(host), "sh", "-c", "cat >>/root/.ssh/authorized_keys").expect(t, 0)
	}
	// The same images, without the time that loading them takes.
	if err := os.Symlink(filepath.Join(os.Getenv("SLIPWAY_HOME"), "images"), filepath.Join(dir, "images")); err != nil {
		t.Fatal(err)
	}
	c.colleague = &cluster{
		shell: c.with("SLIPWAY_HOME="+dir, "KUBECONFIG="+filepath.Join(dir, "kubeconfig")), name: c.name,
		file: writeFile(t, filepath.Join(dir, "Clusterfile"), readFile(t, c.file)),
	}
	c.colleague.edit(t, os.Getenv("LAB_SSH_KEY"), c.key)
}

func (c team) checkLooking(t *testing.T) {
	master, worker := nodeName(t, c.first), nodeName(t, c.worker)
	health := decode[processor.Health](t, c.colleague.must(t, "slipway", "status", "-f", c.colleague.file, "-o", "json"))
	wantReady(t, health.Result, 2)
	if len(health.Etcd) != 1 || health.Etcd[0].Name != master || !health.Etcd[0].Healthy {
		t.Errorf("etcd: %+v", health.Etcd)
	}
	wantWords(t, c.colleague.must(t, "slipway", "certs", "-f", c.colleague.file), "apiserver.crt", "kubelet-client")

	bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
	c.colleague.must(t, "slipway", "support-bundle", "-f", c.colleague.file, "--to", bundle)
	wantWords(t, c.must(t, "tar", "-tf", bundle), master+"/pods/etcd.log", worker+"/units/kubelet.log")
	contents := c.must(t, "tar", "-xOf", bundle)
	wantEqual(t, "the bundle is complete", strings.Contains(contents, `"missing": []`), true)
	wantEqual(t, "the bundle has a key", strings.Contains(contents, "PRIVATE KEY"), false)
}

func (c team) checkLock(t *testing.T) {
	c.actAt(t, []string{c.first, "gather-facts"}, func(holder *os.Process) {
		defer func() { _ = holder.Kill() }()
		if err := holder.Signal(syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		who := fmt.Sprintf("locked by %s@%s (process %d, since ", c.must(t, "id", "-un"), c.must(t, "uname", "-n"), holder.Pid)
		wantWords(t, c.colleague.applyFails(t, 3).Error.Message, who)
	}, c.applyArgs("--debug")...).expect(t, -1)
	wantReady(t, c.colleague.apply(t), 2)
}

func (c team) checkOutdatedFile(t *testing.T) {
	labels := func() string {
		return c.get(t, "{.metadata.labels.tier} {.metadata.labels.zone}", "node", nodeName(t, c.worker))
	}
	c.edit(t, "tier: web", "tier: db")
	wantChange(t, c.apply(t).Changes, processor.ActionUpdate, c.worker, "write the Node")

	// An edit of its own does not make the old file pass for a new one.
	c.colleague.edit(t, "tier: web", "tier: web, zone: a")
	wantWords(t, c.colleague.applyFails(t, 3).Error.Message, "older than the cluster", "label tier on "+c.worker, "-o clusterfile", "--revert")
	wantEqual(t, "labels after the refusal", labels(), "db")

	// The current file may be edited in any way, even back to an earlier value.
	fetched := *c.colleague
	fetched.file = writeFile(t, filepath.Join(t.TempDir(), "Clusterfile"), c.colleague.must(t, "slipway", "status", "-f", c.colleague.file, "-o", "clusterfile"))
	fetched.edit(t, "tier: db", "tier: web")
	fetched.apply(t, "--ssh-key", c.key)
	wantEqual(t, "labels from the current file", labels(), "web")

	wantWords(t, c.applyFails(t, 3).Error.Message, "label tier")
	c.apply(t, "--revert")
	wantEqual(t, "labels after --revert", labels(), "db")
}

func (c team) checkWorkerAway(t *testing.T) {
	worker := hostContainer(c.worker)
	grow := c.scaleArgs("scale-up", "--masters", c.second)
	c.on(t, worker, "systemctl stop ssh")
	partly := c.try(t, grow...)
	partly.expect(t, 0)
	wantWords(t, partly.stderr, c.worker+" cannot be reached, so it does not learn of this change")
	wantChange(t, planned(t, partly), processor.ActionSkip, c.worker)
	// Unlike scale-up, apply answers for every node.
	wantEqual(t, "the node that failed", c.applyFails(t, 1).Error.Node, c.worker)
	health := decode[processor.Health](t, c.try(t, "slipway", "status", "--cluster", c.name, "-o", "json").expect(t, 1))
	if len(health.Etcd) != 2 || slices.ContainsFunc(health.Problems, func(p processor.Problem) bool { return p.Node != nodeName(t, c.worker) }) {
		t.Errorf("the masters are not done: %+v", health)
	}

	c.on(t, worker, "cd /etc/systemd/system && rm -r kubelet* containerd* slipway* && find . -xtype l -delete")
	c.must(t, "docker", "restart", "--signal", "KILL", worker)
	c.on(t, worker, "rm -rf /etc/slipway /etc/kubernetes /etc/containerd /etc/cni /opt/* /usr/local/bin/* /var/lib/kubelet /var/lib/containerd /var/lib/slipway")
	c.eventually(t, []string{"active"}, "docker", "exec", worker, "systemctl", "is-active", "ssh")
	wantWords(t, c.try(t, "slipway", "status", "--cluster", c.name).expect(t, 1), "has been wiped; `slipway apply` repairs it")

	finished := c.try(t, append(grow, "--debug")...)
	c.wantMembers(t, decodeResult(t, finished.expect(t, 0)), nodeName(t, c.first), nodeName(t, c.second), nodeName(t, c.worker))
	wantChange(t, planned(t, finished), processor.ActionRepair, c.worker, "join")
	wantEqual(t, "logins to the first master", len(regexp.MustCompile(`connected to \S*`+regexp.QuoteMeta(c.first)+`\b`).FindAllString(finished.stderr, -1)), 1)
}
