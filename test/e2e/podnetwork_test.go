//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

// podNetworkRig is a master behind ufw, and a worker in another subnet whose FORWARD chains drop by default.
type podNetworkRig struct {
	*cluster
	masterIP, workerIP string
	master, worker     string // containers
}

func TestPodNetworkOnHostsWithRules(t *testing.T) {
	r := podNetworkRig{masterIP: startHosts(t, 1)[0], workerIP: startHosts(t, 1, "--network", "b")[0]}
	r.master, r.worker = hostContainer(r.masterIP), hostContainer(r.workerIP)
	r.cluster = newHostCluster(t, "rules", fmt.Sprintf(`
  firewall: open
  network: {podSubnet: "100.64.0.0/14,fd10:244::/56", serviceSubnet: "10.96.0.0/22,fd10:96::/112"}
  hosts:
    - {roles: [master], ips: [%s], names: [first]}
    - {roles: [node], ips: [%s], names: [second]}
`, r.masterIP, r.workerIP))
	r.on(t, r.master, "ufw allow 22/tcp && ufw --force enable")
	const tools = "for tool in iptables-nft ip6tables-nft iptables-legacy; do "
	r.on(t, r.worker, tools+"$tool -P FORWARD DROP; done")
	forwarding := func() string { return r.on(t, r.worker, tools+"$tool -S FORWARD; done") }
	before := forwarding()

	wantReady(t, r.apply(t), 2)
	r.wantProblems(t)
	t.Run("etcd and kubelet are closed to strangers", r.checkStrangers)
	t.Run("a fault is named", r.checkFaults)
	t.Run("a killed probe leaves nothing", r.checkKilledProbe)
	t.Run("flushed rules come back", r.checkFlush)
	wantEqual(t, "changed by a second run", r.apply(t).Changed, false)

	r.must(t, "slipway", "scale-down", "-f", r.file, "--yes", "--nodes", r.workerIP)
	wantEqual(t, "the worker's chains", forwarding(), before)
	wantEqual(t, "the master admits the worker", strings.Contains(r.on(t, r.master, "ufw show added"), r.workerIP), false)
}

// wantProblems expects status to find those with these words, or none.
func (r podNetworkRig) wantProblems(t *testing.T, words ...string) processor.Health {
	t.Helper()
	health := decode[processor.Health](t, r.try(t, "slipway", "status", "-f", r.file, "-o", "json").expect(t, min(len(words), 1)))
	wantWords(t, fmt.Sprint(health.Problems), words...)
	return health
}

func (r podNetworkRig) checkStrangers(t *testing.T) {
	const connect = `timeout 2 bash -c 'exec 3<>/dev/tcp/%s/%s' && echo open || echo closed`
	for port, want := range map[string]string{"6443": "open", "2379": "closed", "2380": "closed", "10250": "closed"} {
		line := fmt.Sprintf(connect, r.masterIP, port)
		wantEqual(t, port+" to the lab", r.must(t, "sh", "-c", line), want)
		wantEqual(t, port+" to a node", r.on(t, r.worker, line), "open")
	}
}

func (r podNetworkRig) checkFaults(t *testing.T) {
	const nft = "/opt/slipway/bin/nft "
	drop := func(container, hook, match string) (undo func()) {
		r.on(t, container, nft+"'add table inet mine; add chain inet mine c { type filter hook "+hook+" priority 0; }; add rule inet mine c "+match+" drop'")
		return func() { r.on(t, container, nft+"delete table inet mine") }
	}
	undo := drop(r.worker, "forward", "meta length gt 1000")
	r.wantProblems(t, "network second a pod cannot reach a pod on first")
	undo()

	undo = drop(r.worker, "forward", "udp dport 53")
	r.wantProblems(t, "network second a pod cannot resolve names through cluster DNS")
	r.feed(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: strict, namespace: kube-system}, spec: {podSelector: {}}}`,
		"kubectl", "apply", "-f", "-").expect(t, 0)
	wantWords(t, fmt.Sprint(r.wantProblems(t).Warnings), "NetworkPolicy kube-system/strict")
	r.kubectl(t, "delete", "networkpolicy", "strict", "--namespace", "kube-system")
	undo()

	undo = drop(r.worker, "input", `iifname "vethsw*" meta l4proto udp`)
	r.wantProblems(t, "network second a pod cannot reach the host's DNS server")
	undo()
}

func (r podNetworkRig) checkKilledProbe(t *testing.T) {
	const traces = "ip -o link | grep vethsw; grep -rl slipway-probe /run/cni-ipam; pgrep -f '[p]robe-pods'; true"
	status := r.command(t, "slipway", "status", "-f", r.file)
	if err := status.Start(); err != nil {
		t.Fatal(err)
	}
	r.on(t, r.master, "timeout 30 sh -c 'until ip -o link | grep -q vethsw; do sleep 0.01; done'")
	_, _ = status.Process.Kill(), status.Wait()
	for _, container := range []string{r.master, r.worker} {
		r.eventually(t, []string{"<>"}, "docker", "exec", container, "sh", "-c", `echo "<$(`+traces+`)>"`)
	}
}

func (r podNetworkRig) checkFlush(t *testing.T) {
	r.loadBusybox(t, r.worker)
	r.runPod(t, "web", "second", 8080)
	fetch := []string{"timeout", "3", os.Getenv("LAB_BUSYBOX"), "wget", "-qO-", "http://" + r.workerIP + ":8080"}
	r.eventually(t, []string{"I am web"}, fetch...)

	// The timer would repair it all before status has looked.
	r.on(t, r.worker, "systemctl stop slipway-host.timer slipway-host.service && /opt/slipway/bin/nft flush ruleset && "+
		"iptables-nft -P FORWARD DROP && ip6tables-nft -P FORWARD DROP")
	r.wantProblems(t, "kube-proxy's packet rules", "host ports", "iptables-nft's FORWARD chain", "cannot reach the Service")
	r.apply(t)
	wantWords(t, r.must(t, fetch...), "I am web")
	r.wantProblems(t)
}
