//go:build e2e && full && latest

package e2e

import (
	"fmt"
	"net"
	"os"
	"testing"
)

const (
	// twoHosts has both IP families, and the names that podNetworkRig's checks use.
	twoHosts = `
  network: {podSubnet: "100.64.0.0/14,fd10:244::/56", serviceSubnet: "10.96.0.0/22,fd10:96::/112"}
  hosts:
    - {roles: [master], ips: [%s], names: [first]}
    - {roles: [node], ips: [%s], names: [second]}
`
	iptablesMode = "---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: iptables\n"
)

func TestIPTablesModeOnHosts(t *testing.T) {
	useBaseWithProxyModes(t)
	hosts := startHosts(t, 2)
	followTwoHosts(t, "iptables", hosts[0], hosts[1], iptablesMode, "iptables")
}

// Unlike the lab's hosts, container nodes have no iptables of their own.
func TestIPTablesModeInContainers(t *testing.T) {
	useBaseWithProxyModes(t)
	c := newCluster(t, "iptables", masterAndWorker+iptablesMode)
	master, worker := c.node("master-1"), c.node("node-1")
	created := c.apply(t)
	wantReady(t, created, 2)
	c.wantProxyMode(t, worker, "iptables")
	c.loadBusybox(t, master, worker)
	c.wantServices(t, master, worker, created.Nodes[0].Address, created.Nodes[1].Address)
	c.must(t, "slipway", "status", "-f", c.file)
	wantEqual(t, "changed by a second run", c.apply(t).Changed, false)
}

// useBaseWithProxyModes gives the test a store of its own, whose base is of $PROXY_PARTS.
func useBaseWithProxyModes(t *testing.T) {
	parts := os.Getenv("PROXY_PARTS")
	if parts == "" {
		t.Fatal("this test needs $PROXY_PARTS: make test-iptables")
	}
	t.Setenv("SLIPWAY_HOME", t.TempDir())
	shell{}.must(t, "slipway", "image", "base", "--from", parts)
}

// followTwoHosts takes a master and a worker through all that depends on their packet rules, and resets them.
func followTwoHosts(t *testing.T, name, master, worker, documents, wantMode string) {
	r := podNetworkRig{masterIP: master, workerIP: worker, master: hostContainer(master), worker: hostContainer(worker)}
	r.cluster = newHostCluster(t, name, fmt.Sprintf(twoHosts, master, worker)+documents)
	allowReboots(t, []string{worker})
	// The engine's resolver has made this table. Any use of a built-in chain in it leaves that chain, empty.
	r.on(t, r.master, "iptables -t nat -P PREROUTING ACCEPT")
	bare := hostListing(t, master)

	wantReady(t, r.apply(t), 2)
	r.wantProblems(t)
	r.wantProxyMode(t, r.worker, wantMode)
	r.loadBusybox(t, r.master, r.worker)
	t.Run("Services and node ports answer", func(t *testing.T) { r.wantServices(t, "first", "second", master, worker, hostIPv6(master)) })
	t.Run("a NetworkPolicy holds", func(t *testing.T) {
		v := newVault(t, r.cluster, "first", "second")
		v.wantClosed(t)
		v.checkFirstPacket(t)
	})
	t.Run("status misses flushed rules, and they come back", r.checkFlush)
	t.Run("the worker reboots", func(t *testing.T) {
		r.kubectl(t, "delete", "namespace/vault", "pod/web", "pod/server", "pod/neighbour", "pod/early", "--ignore-not-found")
		r.must(t, "slipway", "node", "reboot", "--yes", "--cluster", r.name, worker)
		r.runPod(t, "server", "second", 0)
		r.wantReaches(t, "client", "server")
		r.wantProblems(t)
	})
	wantEqual(t, "changed by a second run", r.apply(t).Changed, false)

	r.must(t, "slipway", "reset", "--yes", "-f", r.file)
	wantSameListing(t, master, bare)
}

// wantProxyMode asks the kube-proxy of a node.
func (c *cluster) wantProxyMode(t *testing.T, container, want string) {
	t.Helper()
	const ask = `exec 3<>/dev/tcp/127.0.0.1/10249; printf 'GET /proxyMode HTTP/1.0\r\n\r\n' >&3; tail -n 1 <&3`
	wantEqual(t, "kube-proxy's mode", c.must(t, "docker", "exec", container, "bash", "-c", ask), want)
}

// wantServices reaches a pod on the Node "to" from one on "from", from itself, and through a node port at each address.
func (c *cluster) wantServices(t *testing.T, from, to string, addresses ...string) {
	t.Helper()
	c.runPod(t, "client", from, 0)
	c.runPod(t, "server", to, 0)
	c.wantReaches(t, "client", "server")
	c.wantReaches(t, "server", "server")
	c.kubectl(t, "patch", "service", "server", "--patch", `{"spec": {"type": "NodePort"}}`)
	port := c.get(t, "{.spec.ports[0].nodePort}", "service", "server")
	for _, address := range addresses {
		c.eventually(t, []string{"I am server"}, "timeout", "3", os.Getenv("LAB_BUSYBOX"), "wget", "-qO-", "http://"+net.JoinHostPort(address, port))
	}
}
