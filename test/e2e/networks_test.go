//go:build e2e && full

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// labGateway is the lab's own address on its hosts' first network.
const labGateway = "10.77.1.1"

func checkMixedCluster(t *testing.T, host string) {
	const spec = `
  hosts:
    - {roles: [master, node], container: {%s}}
    - {roles: [node], ips: [%s]}
`
	apart := newHostCluster(t, "apart", fmt.Sprintf(spec, "", host))
	wantWords(t, apart.applyFails(t, 1).Error.Message, "cannot reach", "no network joins them")
	wantEqual(t, "what is left", apart.inEngine(t)+apart.on(t, hostContainer(host), "ls /etc/slipway 2>/dev/null || true"), "")

	c := newHostCluster(t, "mixed", fmt.Sprintf(spec, "network: lab-hosts", host))
	wantReady(t, c.apply(t), 2)
	c.loadBusybox(t, c.node("master-1"), hostContainer(host))
	c.runPod(t, "client", c.node("master-1"), 0)
	c.runPod(t, "server", nodeName(t, host), 0)
	c.wantReaches(t, "client", "server")
}

// balance stands for an outside balancer, and returns its address.
func balance(t *testing.T, backend string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", labGateway+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			if back, err := new(net.Dialer).DialContext(t.Context(), "tcp", backend); err != nil {
				_ = front.Close()
			} else {
				go relay(back, front)
				go relay(front, back)
			}
		}
	}()
	return listener.Addr().String()
}

func startEtcd(t *testing.T) string {
	const clients = "http://" + labGateway + ":23790"
	etcd := shell{}.command(t, filepath.Join(os.Getenv("LAB_PARTS"), "bin/etcd"), "--data-dir", t.TempDir(),
		"--listen-client-urls", clients, "--advertise-client-urls", clients, "--listen-peer-urls", "http://127.0.0.1:0")
	if err := etcd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = etcd.Process.Kill(), etcd.Wait() })
	return clients
}

// TestTwoSubnets also has what else needs no cluster of its own: both address families, SSH over
// IPv6, an outside balancer and an external etcd.
func TestTwoSubnets(t *testing.T) {
	master, worker := startHosts(t, 1)[0], startHosts(t, 1, "--network", "b")[0]
	endpoint := balance(t, master+":6443")
	c := newHostCluster(t, "subnets", fmt.Sprintf(`
  network: {podSubnet: "100.64.0.0/14,fd10:244::/56", serviceSubnet: "10.96.0.0/22,fd10:96::/112"}
  api: {endpoint: "%s"}
  hosts:
    - {roles: [master, node], ips: [%s]}
    - {roles: [node], ips: ["%s"]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
etcd: {external: {endpoints: ["%s"]}}
`, endpoint, master, hostIPv6(worker), startEtcd(t)))
	before := hostListing(t, worker)
	result := c.apply(t)
	wantReady(t, result, 2)
	wantEqual(t, "endpoint", result.Endpoint, "https://"+endpoint)
	wantEqual(t, "addresses", c.get(t, `{.status.addresses[?(@.type=="InternalIP")].address}`, "node", nodeName(t, worker)), worker+" "+hostIPv6(worker))
	wantEqual(t, "a local etcd or balancer", c.on(t, hostContainer(master), "pgrep -x etcd || true")+c.on(t, hostContainer(worker), "pgrep -f tools/[h]aproxy || true"), "")
	wantWords(t, c.on(t, hostContainer(worker), "ip route get 100.64.0.9"), "slipway0")

	c.loadBusybox(t, hostContainer(master), hostContainer(worker))
	c.runPod(t, "client", nodeName(t, master), 0)
	c.runPod(t, "server", nodeName(t, worker), 0)
	c.wantReaches(t, "client", "server")
	addresses := strings.Fields(c.get(t, "{.spec.clusterIPs[*]}", "service", "server"))
	wantEqual(t, "the Service's families", len(addresses), 2)
	// Full-sized packets show that the tunnel's headers have room.
	c.kubectl(t, "exec", "server", "--", "sh", "-c", "cat /bin/busybox >/www/large")
	for _, address := range addresses {
		c.eventually(t, nil, "kubectl", "exec", "client", "--", "timeout", "10", "wget", "-qO", "/dev/null", "http://"+net.JoinHostPort(address, "80")+"/large")
	}
	wantEqual(t, "changed by a second run", c.apply(t).Changed, false)

	// A restore rebuilds the nodes around an external etcd, and leaves its data alone.
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	saved := c.try(t, "slipway", "backup", "-f", c.file, "--to", backup)
	saved.expect(t, 0)
	wantWords(t, saved.stderr, "external", "none of its data")
	wantReady(t, decodeResult(t, c.must(t, c.restoreArgs(backup, "--yes")...)), 2)
	c.wantReaches(t, "client", "server")
	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	wantSameListing(t, worker, before)
}

func TestIPv6Cluster(t *testing.T) {
	c := newCluster(t, "six", `
  network: {podSubnet: "fd10:244::/56", serviceSubnet: "fd10:96::/112"}
  hosts:
    - {roles: [master, node], container: {}}
    - {roles: [node], container: {}}
`)
	for _, node := range c.applyAfterKill(t, inJoin).Nodes {
		wantEqual(t, node.Address+" is IPv6", netip.MustParseAddr(node.Address).Is6(), true)
	}
	c.wantTraffic(t, c.node("master-1"), c.node("node-1"))
	wantWords(t, c.get(t, "{.status.podIPs[*].ip}", "pod", "server"), "fd10:244:")
	// Both speak to etcd.
	c.must(t, "slipway", "status", "--cluster", c.name)
	c.must(t, "slipway", "backup", "--cluster", c.name, "--to", t.TempDir()+"/backup.tar.gz")
	wantEqual(t, "changed by a second run", c.apply(t).Changed, false)
}
