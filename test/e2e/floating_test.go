//go:build e2e && full

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway/slipway/pkg/processor"
)

// The lab gives none of these to a host.
const (
	floatingV4, floatingV6 = "10.77.1.81", "fd77:1::81"
	floatingOfNeighbour    = "10.77.1.82"
	silentV4, silentV6     = "10.77.1.83", "fd77:1::83"
)

// floatingRig is a dual-stack cluster whose masters will be hosts.
type floatingRig struct {
	*cluster
	hosts []string
}

func TestFloatingIP(t *testing.T) {
	hosts := startHosts(t, 4)
	r := &floatingRig{newHostCluster(t, "floating", oneMaster), hosts[:3]}
	neighbour := &floatingRig{newHostCluster(t, "floating-b", oneMaster), hosts[3:]}
	step := inOrder(t)
	step("an address that will not do is refused", func(t *testing.T) { r.checkRefusals(t, hostContainer(hosts[1])) })

	before := hostListing(t, hosts[3])
	r.on(t, hostContainer(hosts[1]), "ufw allow 22/tcp && ufw --force enable")
	r.on(t, hostContainer(hosts[2]), "systemctl start firewalld && firewall-cmd --state")
	step("create", func(t *testing.T) {
		r.side(t, "without the address, which is then added", func(t *testing.T) {
			r.applyWith(t, "", 1)
			r.applyWith(t, floatingV4, 1)
			r.wantServedAt(t, floatingV4)
		})
		neighbour.side(t, "with the address", func(t *testing.T) {
			neighbour.applyWith(t, floatingOfNeighbour, 1)
			neighbour.wantServedAt(t, floatingOfNeighbour)
		})
	})

	t.Run("the other cluster's address is refused", func(t *testing.T) {
		r.write(t, floatingOfNeighbour, 1)
		wantWords(t, r.applyFails(t, 3).Error.Message, floatingOfNeighbour+" is in use")
	})
	step("scale-up", func(t *testing.T) {
		defer r.showOnFailure(t)
		wantReady(t, r.scale(t, "scale-up", "--masters", hosts[1]+","+hosts[2]), 3)
		t.Log("the holder is", r.wantServedAt(t, floatingV4))
	})
	t.Run("the holder is killed", r.checkKilledHolder)
	t.Run("the holder's API server hangs", r.checkHungAPI)
	t.Run("the neighbour was not disturbed", func(t *testing.T) {
		wantEqual(t, "VRRP ids", r.on(t, hostContainer(hosts[0]), "grep router_id /etc/slipway/keepalived.conf"), r.on(t, hostContainer(hosts[3]), "grep router_id /etc/slipway/keepalived.conf"))
		if log := neighbour.log(t, hosts[3]); strings.Contains(log, "advert") || strings.Contains(log, "unicast source") {
			t.Errorf("its keepalived has heard another:\n%s", log)
		}
		neighbour.wantServedAt(t, floatingOfNeighbour)
	})
	t.Run("change", func(t *testing.T) {
		r.side(t, "three masters", func(t *testing.T) {
			t.Run("two holders", r.checkTwoHolders)
			t.Run("to IPv6", func(t *testing.T) {
				r.applyWith(t, floatingV6, 3)
				wantEqual(t, "holders of the former address", len(r.holders(t, floatingV4)), 0)
				wantEqual(t, "changed by a second run", r.apply(t).Changed, false)
				holder := r.wantServedAt(t, floatingV6)
				wantReady(t, r.scale(t, "scale-down", "--masters", holder), 2)
				wantEqual(t, "the removed master holds it", slices.Contains(r.holders(t, floatingV6), holder), false)
				r.hosts = slices.DeleteFunc(slices.Clone(r.hosts), func(host string) bool { return host == holder })
				r.wantServedAt(t, floatingV6)
			})
			t.Run("to none", r.checkRemoval)
		})
		neighbour.side(t, "one master", func(t *testing.T) {
			t.Run("no holder", neighbour.checkNoHolder)
			backup := filepath.Join(t.TempDir(), "backup.tar.gz")
			neighbour.must(t, "slipway", "backup", "--cluster", neighbour.name, "--to", backup)
			neighbour.must(t, neighbour.restoreArgs(backup, "--yes", "-f", neighbour.file)...)
			neighbour.wantServedAt(t, floatingOfNeighbour)
			neighbour.must(t, "slipway", "reset", "--yes", "--cluster", neighbour.name)
			wantSameListing(t, hosts[3], before)
		})
	})
}

// side runs beside its sibling.
func (r *floatingRig) side(t *testing.T, name string, check func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		defer r.showOnFailure(t)
		check(t)
	})
}

func (r *floatingRig) log(t *testing.T, host string) string {
	return r.try(t, "docker", "exec", hostContainer(host), "journalctl", "--no-pager", "--unit", "slipway-keepalived").stdout
}

func (r *floatingRig) showOnFailure(t *testing.T) {
	for _, host := range r.hosts {
		if t.Failed() {
			t.Log(host, "\n", r.log(t, host))
		}
	}
}

// write describes the cluster with its first masters, and with a floating address unless that is empty.
func (r *floatingRig) write(t *testing.T, address string, masters int) {
	api := "{}"
	if address != "" {
		api = fmt.Sprintf("{floatingIP: %q}", address)
	}
	r.rewrite(t, fmt.Sprintf(`
  ssh: {pk: %q}
  network: {podSubnet: "100.64.0.0/14,fd10:244::/56", serviceSubnet: "10.96.0.0/22,fd10:96::/112"}
  firewall: open
  api: %s
  hosts: [{roles: [master], ips: [%s]}]
`, os.Getenv("LAB_SSH_KEY"), api, strings.Join(r.hosts[:masters], ", ")))
}

func (r *floatingRig) applyWith(t *testing.T, address string, masters int) processor.Result {
	t.Helper()
	r.write(t, address, masters)
	return r.apply(t)
}

// holders leaves out the hosts that are down.
func (r *floatingRig) holders(t *testing.T, address string) []string {
	return slices.DeleteFunc(slices.Clone(r.hosts), func(host string) bool {
		return r.try(t, "docker", "exec", hostContainer(host), "ip", "-o", "address", "show", "to", address).stdout == ""
	})
}

func (r *floatingRig) server(t *testing.T) string {
	t.Helper()
	return r.kubectl(t, "config", "view", "--minify", "--output", "jsonpath={.clusters[0].cluster.server}")
}

// wantServedAt shows that the kubeconfig names the address and works, and returns the one holder.
func (r *floatingRig) wantServedAt(t *testing.T, address string) string {
	t.Helper()
	wantEqual(t, "the kubeconfig's server", r.server(t), "https://"+net.JoinHostPort(address, "6443"))
	r.kubectl(t, "get", "nodes", "--request-timeout", "20s")
	holders := r.holders(t, address)
	if len(holders) != 1 {
		t.Fatalf("%s is held by %v", address, holders)
	}
	return holders[0]
}

// failOver logs how long the unchanged kubeconfig is of no use after a fault of the holder.
func (r *floatingRig) failOver(t *testing.T, fault func(container string)) {
	t.Helper()
	holder := r.wantServedAt(t, floatingV4)
	// The time that kubectl takes to start would blur the figure.
	config, err := clientcmd.BuildConfigFromFlags("", r.kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	credentials, err := rest.TLSConfigFor(config)
	if err != nil {
		t.Fatal(err)
	}
	client := &http.Client{Timeout: time.Second, Transport: &http.Transport{TLSClientConfig: credentials, DisableKeepAlives: true}}
	// The engine may take seconds to report a kill, so the clock starts before it.
	began := time.Now()
	fault(hostContainer(holder))
	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		return readsFromEtcd(ctx, client, config.Host), nil
	})
	if err != nil {
		t.Fatalf("the kubeconfig does not work again: %v", err)
	}
	t.Logf("the same kubeconfig works again within %.1f s", time.Since(began).Seconds())
	wantEqual(t, "the faulty master still holds it", r.wantServedAt(t, floatingV4) == holder, false)
}

func readsFromEtcd(ctx context.Context, client *http.Client, server string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server+"/api/v1/namespaces/kube-system", nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (r *floatingRig) checkRefusals(t *testing.T, silent string) {
	// It answers no ping, and refuses no connection.
	r.on(t, silent, "sysctl net.ipv4.icmp_echo_ignore_all=1 && iptables -I INPUT -d "+silentV4+" -j DROP && ip6tables -I INPUT -d "+silentV6+" -j DROP && "+
		"ip address add "+silentV4+"/32 dev eth0 && ip address add "+silentV6+"/128 dev eth0 nodad")
	hardware := r.on(t, silent, "cat /sys/class/net/eth0/address")
	for address, words := range map[string][]string{
		silentV4:     {"is in use", hardware},
		silentV6:     {"is in use", hardware},
		"10.77.2.81": {"is on no network of this master", "10.77.1.0/24"},
	} {
		r.write(t, address, 1)
		wantWords(t, r.applyFails(t, 3).Error.Message, words...)
	}
	r.on(t, hostContainer(r.hosts[0]), "test ! -e /etc/slipway")
	r.on(t, silent, "iptables -D INPUT 1 && ip6tables -D INPUT 1 && ip address delete "+silentV4+"/32 dev eth0 && ip address delete "+silentV6+"/128 dev eth0")
}

func (r *floatingRig) checkKilledHolder(t *testing.T) {
	defer r.showOnFailure(t)
	var killed string
	defer func() {
		r.must(t, "docker", "start", killed)
		r.eventually(t, []string{"The cluster is healthy", "Floating IP:"}, "slipway", "status", "--cluster", r.name)
		wantEqual(t, "the master that came back took it", hostContainer(r.wantServedAt(t, floatingV4)) == killed, false)
	}()
	r.failOver(t, func(container string) {
		killed = container
		r.must(t, "docker", "kill", container)
	})
	wantWords(t, r.must(t, "slipway", "kubeconfig", "--cluster", r.name), "https://"+floatingV4+":6443")
}

func (r *floatingRig) checkHungAPI(t *testing.T) {
	defer r.showOnFailure(t)
	var hung, process string
	defer func() { r.try(t, "docker", "exec", hung, "kill", "-CONT", process) }()
	r.failOver(t, func(container string) {
		hung, process = container, r.on(t, container, "pgrep -x kube-apiserver")
		r.on(t, container, "kill -STOP "+process)
	})
}

func (r *floatingRig) checkTwoHolders(t *testing.T) {
	holder := r.wantServedAt(t, floatingV4)
	deaf := hostContainer(r.hosts[slices.IndexFunc(r.hosts, func(host string) bool { return host != holder })])
	r.on(t, deaf, "/opt/slipway/bin/nft 'add table ip deaf; add chain ip deaf hears { type filter hook input priority -10; }; add rule ip deaf hears ip protocol 112 drop; "+
		"add chain ip deaf says { type filter hook output priority -10; }; add rule ip deaf says ip protocol 112 drop'")
	defer r.on(t, deaf, "/opt/slipway/bin/nft delete table ip deaf")
	r.eventually(t, []string{floatingV4}, "docker", "exec", deaf, "ip", "address")
	r.wantProblem(t, processor.ProblemAPI, "", "more than one master holds", "VRRP")
}

func (r *floatingRig) checkNoHolder(t *testing.T) {
	host := hostContainer(r.hosts[0])
	// A keepalived that is killed cannot give the address up by itself.
	r.on(t, host, "systemctl kill --signal KILL slipway-keepalived; systemctl stop slipway-keepalived")
	health := r.wantProblem(t, processor.ProblemAPI, "", "no master holds")
	wantWords(t, fmt.Sprint(health.Problems), "slipway-keepalived.service is not running")
	r.apply(t)
	r.wantServedAt(t, floatingOfNeighbour)
}

func (r *floatingRig) checkRemoval(t *testing.T) {
	result := r.applyWith(t, "", len(r.hosts))
	wantEqual(t, "holders", len(r.holders(t, floatingV6)), 0)
	wantEqual(t, "the kubeconfig names a master", slices.ContainsFunc(r.hosts, func(host string) bool { return r.server(t) == "https://"+host+":6443" }), true)
	wantReady(t, result, len(r.hosts))
	r.kubectl(t, "get", "nodes")
	for _, host := range r.hosts {
		wantEqual(t, "what is left of keepalived on "+host, r.on(t, hostContainer(host),
			"find /etc /opt /run ! -type d -path '*keepalived*'; pgrep -af '[k]eepalived --vrrp'; grep -rl '\"112\"' /etc/firewalld; true"), "")
	}
	wantEqual(t, "changed by a second run", r.apply(t).Changed, false)
}
