//go:build e2e

package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const usersKubeconfig = `apiVersion: v1
kind: Config
current-context: work
clusters: [{name: work, cluster: {server: "https://work.invalid"}}]
contexts: [{name: work, context: {cluster: work, user: work}}]
users: [{name: work, user: {token: kept}}]
`

const fullSpec = `
  image: [e2e/audited:v1.34.3]
  hosts:
    - roles: [master]
      container: {fqdn: api.e2e.test}
    - roles: [node]
      labels: {tier: web}
      taints: ["dedicated=web:NoSchedule"]
      container: {cpus: 1, memory: 1Gi, ports: ["127.0.0.1:18080:80"], mounts: ["./shared files:/shared:ro"]}
    - roles: [worker]
      container: {}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
apiServer:
  extraArgs: {service-node-port-range: 20000-20100}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: JoinConfiguration
nodeRegistration:
  kubeletExtraArgs: {node-labels: ingress-ready=true}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 77
`

// makeAuditedBase makes a base with a static master file and kubeadm settings of its own.
func makeAuditedBase(t *testing.T) {
	parts := filepath.Join(t.TempDir(), "parts")
	var sh shell
	sh.must(t, "cp", "-rs", os.Getenv("LAB_PARTS"), parts)
	writeFile(t, filepath.Join(parts, "statics/audit-policy.yml"),
		"apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, resources: [{resources: [services]}]}]\n")
	writeFile(t, filepath.Join(parts, "etc/kubeadm.yml"),
		"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 50\ncontainerLogMaxFiles: 7\n")
	sh.must(t, "slipway", "image", "base", "--from", parts, "--tag", "e2e/audited:v1.34.3")
	t.Cleanup(func() { sh.must(t, "slipway", "image", "rm", "e2e/audited:v1.34.3") })
}

// hostSettings reads what kubelet, kube-proxy and systemd would set for the whole machine.
func hostSettings(t *testing.T) string {
	return shell{}.must(t, "sh", "-c", "cd /proc/sys && grep . vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops "+
		"kernel/keys/root_max* kernel/core_pattern kernel/pid_max fs/file-max fs/nr_open net/netfilter/nf_conntrack_max")
}

// fullCluster is one cluster that uses most of what containers can do; its checks run in order.
type fullCluster struct {
	*cluster
	master, web, plain string
	created            processor.Result
}

func TestContainerCluster(t *testing.T) {
	makeAuditedBase(t)
	engineBefore, settingsBefore := engineContents(t), hostSettings(t)
	c := fullCluster{cluster: newCluster(t, "full", fullSpec)}
	c.master, c.web, c.plain = c.node("master-1"), c.node("node-1"), c.node("node2-1")
	writeFile(t, c.kubeconfig, usersKubeconfig)
	writeFile(t, filepath.Join(filepath.Dir(c.file), "shared files/greeting"), "hello")

	t.Run("a dry run creates nothing", func(t *testing.T) {
		plan := c.apply(t, "--dry-run").Plan
		if !slices.Contains(plan, processor.Work{Phase: "Preflight", What: "create " + c.web}) ||
			!slices.Contains(plan, processor.Work{Phase: "JoinNodes", Node: c.plain, What: "join"}) {
			t.Errorf("plan: %+v", plan)
		}
		wantEqual(t, "the engine", engineContents(t), engineBefore)
		wantEqual(t, "the kubeconfig", readFile(t, c.kubeconfig), usersKubeconfig)
	})

	// Nothing listens at the proxy, so the cluster comes up only if its own traffic is exempt.
	proxied := c.with("HTTPS_PROXY=http://user:pr0xy-secret@127.0.0.1:9", "NO_PROXY=inside.e2e.test")
	c.created = decode[processor.Result](t, proxied.must(t, c.applyArgs("--debug")...))
	wantReady(t, c.created, 3)
	wantEqual(t, "changed", c.created.Changed, true)
	wantWords(t, c.created.Endpoint, "https://api.e2e.test:")
	// The name does not resolve here, but the certificate must still carry it.
	c.kubectl(t, "config", "set-cluster", "slipway-"+c.name, "--tls-server-name", "api.e2e.test",
		"--server", strings.Replace(c.created.Endpoint, "api.e2e.test", "127.0.0.1", 1))
	reachable := readFile(t, c.kubeconfig)
	step := func(name string, check func(*testing.T)) {
		t.Run(name, check)
		writeFile(t, c.kubeconfig, reachable)
	}

	step("pods and Services work", c.checkPods)
	step("no pod was put off for its cgroups", func(t *testing.T) {
		for _, node := range []string{c.master, c.web, c.plain} {
			wantEqual(t, node, c.on(t, node, "journalctl --unit kubelet | grep 'cgroups exist and are correctly applied' || true"), "")
		}
	})
	step("a NetworkPolicy holds", func(t *testing.T) {
		c.loadBusybox(t, c.web, c.plain)
		v := newVault(t, c.cluster, c.web, c.plain)
		v.wantClosed(t)
		v.checkFirstPacket(t)
		v.checkFinishedPod(t, c.plain)
		v.checkStuckEnforcer(t, c.plain)
		c.kubectl(t, "delete", "--wait=false", "namespace/vault", "pod/friend", "pod/stranger", "pod/neighbour", "pod/early", "pod/job")
	})
	step("kubeadm settings are in force", c.checkKubeadm)
	step("kubeadm would upgrade it", func(t *testing.T) {
		wantWords(t, c.on(t, c.master, "kubeadm upgrade plan v1.34.3 --ignore-preflight-errors CoreDNSUnsupportedPlugins,CoreDNSMigration"),
			"Running cluster health checks", "Cluster version: 1.34.3")
	})
	step("nodes are as described", c.checkNodes)
	step("secrets stay where they belong", c.checkSecrets)
	step("the safe defaults hold", func(t *testing.T) {
		c.wantSafeDefaults(t, c.master, c.plain)
		c.wantKubeletVerified(t, c.plain)
	})
	step("a volume claim binds", func(t *testing.T) { wantBuiltins(t, c.cluster, c.plain) })
	step("a second apply changes nothing", c.checkSecondApply)
	step("the cluster is found with no local state", c.checkQueries)
	step("a second operator is locked out", c.checkLock)
	step("changes that cannot be made are refused", c.checkRefusals)
	step("restarted and lost nodes come back", c.checkRecovery)
	t.Run("no pod can be frozen, which would keep its node from ending", func(t *testing.T) {
		wantEqual(t, "freezer cgroups", c.on(t, c.master, "grep -hs ':freezer:/.' /proc/[0-9]*/cgroup || true"), "")
	})
	t.Run("no host-wide setting changed", func(t *testing.T) {
		wantEqual(t, "sysctls", hostSettings(t), settingsBefore)
		if got := c.try(t, "docker", "exec", c.master, "test", "-w", "/proc/sys/fs/file-max"); got.code != 1 {
			t.Errorf("a node can write the machine's settings: %+v", got)
		}
	})
	t.Run("reset leaves nothing", func(t *testing.T) {
		wantWords(t, c.try(t, "slipway", "reset", "-f", c.file).stderr, c.master, "--yes")
		wantWords(t, c.must(t, "docker", "ps"), c.master, c.web, c.plain)
		reset := []string{"slipway", "reset", "--yes", "-f", c.file, "-o", "json"}
		wantEqual(t, "changed", decode[processor.Result](t, c.must(t, reset...)).Changed, true)
		wantEqual(t, "the engine", engineContents(t), engineBefore)
		wantEqual(t, "contexts", c.kubectl(t, "config", "get-contexts", "--output", "name"), "work")
		wantEqual(t, "the current context", c.kubectl(t, "config", "current-context"), "work")
		wantEqual(t, "changed by a second reset", decode[processor.Result](t, c.must(t, reset...)).Changed, false)
	})
}

func (c fullCluster) checkPods(t *testing.T) {
	c.wantTraffic(t, c.plain, c.web)
	wantEqual(t, "logs", c.kubectl(t, "logs", "server"), "server has started")
	c.wantReaches(t, "server", "server")
	c.runPod(t, "published", c.web, 80)
	c.eventually(t, []string{"I am published"}, os.Getenv("LAB_BUSYBOX"), "wget", "-qO-", "http://127.0.0.1:18080")
	// Only the engine's resolver knows this name, as only the outside world knows others.
	c.eventually(t, []string{c.created.Nodes[0].Address}, "kubectl", "exec", "client", "--", "nslookup", "-type=a", "api.e2e.test.")
}

func (c fullCluster) checkKubeadm(t *testing.T) {
	refused := c.try(t, "kubectl", "create", "service", "nodeport", "high", "--tcp", "80", "--node-port", "30080")
	wantWords(t, refused.stderr, "20000-20100")
	for _, node := range []string{c.master, c.plain} {
		wantWords(t, c.kubectl(t, "get", "--raw", "/api/v1/nodes/"+node+"/proxy/configz"), `"maxPods":77`, `"containerLogMaxFiles":7`)
	}
	wantWords(t, c.on(t, c.master, "cat /var/log/kubernetes/audit*/*.log /var/log/kubernetes/*.log 2>/dev/null | grep high"), `"resource":"services"`)
	wantWords(t, c.on(t, c.master, "kubeadm certs check-expiration"), "apiserver", "4y")
}

func (c fullCluster) checkNodes(t *testing.T) {
	wantEqual(t, "labels and taints", c.get(t, "{.metadata.labels.tier} {.metadata.labels.ingress-ready} {.spec.taints[*].key}", "node", c.web), "web true dedicated")
	wantEqual(t, "the master's taints", c.get(t, "{.spec.taints[*].key}", "node", c.master), "node-role.kubernetes.io/control-plane")
	// kubelet keeps 100 MiB free by evicting.
	wantEqual(t, "allocatable", c.get(t, "{.status.allocatable.cpu} {.status.allocatable.memory}", "node", c.web), "1 924Mi")
	wantEqual(t, "the mount", c.on(t, c.web, "cat /shared/greeting; touch /shared/new 2>/dev/null || echo ' read-only'"), "hello read-only")
	identities := strings.Fields(c.get(t, "{.items[*].status.nodeInfo.machineID} {.items[*].spec.podCIDR}", "nodes"))
	slices.Sort(identities)
	wantEqual(t, "distinct machine ids and pod ranges", len(slices.Compact(identities)), 6)
	wantWords(t, c.on(t, c.plain, `tr '\0' '\n' </proc/$(systemctl show --value -p MainPID containerd)/environ`),
		"HTTPS_PROXY=http://user:pr0xy-secret@127.0.0.1:9", "inside.e2e.test", "10.96.0.0/22", "apiserver.cluster.local")
	wantWords(t, c.on(t, c.plain, "getent ahostsv4 apiserver.cluster.local"), "10.103.97.2")
}

func (c fullCluster) checkSecrets(t *testing.T) {
	logs := c.must(t, "sh", "-c", `cat "$(ls -t "$SLIPWAY_HOME"/logs/"$0"*apply* | head -n 1)"`, c.name)
	wantWords(t, logs, "kubeadm join")
	record, err := base64.StdEncoding.DecodeString(c.get(t, `{.data.record\.json}`, "secret", "-n", "kube-system", "slipway-record"))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the master's copy of the record", c.on(t, c.master, "cat /etc/slipway/record.json"), strings.TrimSpace(string(record)))
	secret := regexp.MustCompile(`PRIVATE KEY|LS0tLS1CRUdJT|pr0xy-secret|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)
	wantEqual(t, "a secret in the log or the record", secret.FindString(logs+string(record)), "")
	wantEqual(t, "keys and credentials on a worker", c.on(t, c.plain, findCredentials), "")
	wantEqual(t, "join tokens", c.get(t, "{.items[*].data.description}", "secrets", "-n", "kube-system", "--field-selector", "type=bootstrap.kubernetes.io/token"), "")
}

// running identifies every process and file that a needless change would replace.
func (c fullCluster) running(t *testing.T) string {
	// Pods that have ended go in their own time, as the health check of `kubeadm upgrade plan` does.
	state := c.get(t, "{.items[*].status.containerStatuses[*].containerID}", "pods", "--all-namespaces", "--field-selector", "status.phase=Running") +
		c.get(t, "{.metadata.resourceVersion}", "secret", "-n", "kube-system", "slipway-record")
	for _, node := range []string{c.master, c.web, c.plain} {
		state += c.on(t, node, "systemctl show -p MainPID kubelet containerd slipway-haproxy; "+
			"find /etc/kubernetes /etc/slipway /etc/cni /usr/local/bin /opt/slipway -type f -printf '%p %i %T@\\n' | sort")
	}
	return state
}

func (c fullCluster) checkSecondApply(t *testing.T) {
	before, reachable := c.running(t), readFile(t, c.kubeconfig)
	wantEqual(t, "work in the plan", len(c.apply(t, "--dry-run").Plan), 0)
	again := c.apply(t)
	wantEqual(t, "changed", again.Changed, false)
	wantEqual(t, "endpoint", again.Endpoint, c.created.Endpoint)
	writeFile(t, c.kubeconfig, reachable)
	wantEqual(t, "processes and files", c.running(t), before)
}

func (c fullCluster) checkQueries(t *testing.T) {
	fresh := c.with("SLIPWAY_HOME=" + t.TempDir())
	wantReady(t, decode[processor.Result](t, fresh.must(t, "slipway", "status", "--cluster", c.name, "-o", "json")), 3)
	listed := decode[[]processor.Result](t, fresh.must(t, "slipway", "list", "-o", "json"))
	if !slices.ContainsFunc(listed, func(r processor.Result) bool { return r.Name == c.name && len(r.Nodes) == 3 }) {
		t.Errorf("list: %+v", listed)
	}
	printed := writeFile(t, filepath.Join(t.TempDir(), "config"), fresh.must(t, "slipway", "kubeconfig", "--cluster", c.name))
	server := strings.Replace(c.created.Endpoint, "api.e2e.test", "127.0.0.1", 1)
	wantEqual(t, "can-i", c.kubectl(t, "--kubeconfig", printed, "--server", server, "auth", "can-i", "delete", "pods"), "yes")
}

func (c fullCluster) checkLock(t *testing.T) {
	c.actAt(t, []string{c.master, "gather-facts"}, func(first *os.Process) {
		if err := first.Signal(syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = first.Signal(syscall.SIGCONT) }()
		wantWords(t, c.applyFails(t, 3).Error.Message, "locked by", "process")
		// From another machine only the masters' lock is in the way.
		elsewhere := c.with("SLIPWAY_HOME="+t.TempDir()).try(t, "slipway", "reset", "--yes", "--cluster", c.name)
		elsewhere.expect(t, 3)
		wantWords(t, elsewhere.stderr, "locked by")
	}, c.applyArgs("--debug")...).expect(t, 0)
}

func (c fullCluster) checkRefusals(t *testing.T) {
	defer c.rewrite(t, fullSpec)
	for _, change := range [][3]string{
		{"memory: 1Gi", "memory: 2Gi", "container.memory"},
		{"  hosts:", "  network: {serviceSubnet: 10.97.0.0/22}\n  hosts:", "network.serviceSubnet"},
	} {
		c.rewrite(t, strings.Replace(fullSpec, change[0], change[1], 1))
		wantWords(t, c.applyFails(t, 3).Error.Message, change[2])
	}
}

func (c fullCluster) checkRecovery(t *testing.T) {
	reachable := readFile(t, c.kubeconfig)
	c.must(t, "docker", "kill", c.master, c.web)
	c.must(t, "docker", "rm", "--force", c.plain)
	wantWords(t, c.try(t, "slipway", "status", "-f", c.file).expect(t, 1), "Stopped", "Absent")

	recovered := c.apply(t)
	wantReady(t, recovered, 3)
	wantChange(t, recovered.Changes, processor.ActionRepair, c.web, "start the container")
	wantEqual(t, "endpoint", recovered.Endpoint, c.created.Endpoint)
	wantEqual(t, "the master's address", recovered.Nodes[0].Address, c.created.Nodes[0].Address)
	writeFile(t, c.kubeconfig, reachable)
	c.loadBusybox(t, c.plain)
	c.runPod(t, "newcomer", c.plain, 0)
	c.wantReaches(t, "newcomer", "server")
}
