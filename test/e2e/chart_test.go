//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	marketPage = "the market"
	// The master announces nothing, so that the node which dies is a worker.
	marketSpec = `
  image: [kubernetes:v1.34.3, e2e/market:1]
  profile: cis
  storage: local
  addons: {%s}
  ssh: {pk: %q}
  hosts:
    - {roles: [master], ips: [%s], labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}
    - {roles: [node], ips: [%s, %s]}
`
	// No host of the lab has these.
	firstPool, secondPool = "10.77.1.40-10.77.1.43", "10.77.1.44-10.77.1.47"
	withoutIngress        = "metrics: {}, loadBalancer: {addresses: [%s]}"
	allAddons             = "ingress: {}, " + withoutIngress
)

// market is a cluster of SSH hosts with the sample chart of that name.
type market struct {
	*cluster
	hosts []string
}

func (c market) turnOn(t *testing.T, addons string) {
	c.rewrite(t, fmt.Sprintf(marketSpec, addons, os.Getenv("LAB_SSH_KEY"), c.hosts[0], c.hosts[1], c.hosts[2]))
}

func (c *cluster) showAddonsOnFailure(t *testing.T) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.try(t, "sh", "-c", readFile(t, "testdata/show-addons.sh")).stdout)
		}
	})
}

func TestAnOrdinaryChartWorks(t *testing.T) {
	registry := shopRegistry(t)
	shell{}.buildImage(t, registry, "market")
	registry.Stop()
	hosts := startHosts(t, 3)
	c := market{newCluster(t, "market", oneMaster), hosts}
	c.showAddonsOnFailure(t)

	t.Run("the lines to add are named", c.checkHints)
	t.Run("what is in use is refused", c.checkPreflight)
	inOrder(t)("it installs from an archive", c.checkInstall)
	t.Run("a client outside reaches it", c.checkReach)
	t.Run("the autoscaler reads a figure", func(t *testing.T) {
		c.kubectl(t, "wait", "--for", "condition=ScalingActive", "--namespace", "market", "hpa/web", "--timeout", "3m")
		t.Log(c.kubectl(t, "get", "--namespace", "market", "hpa/web"))
		wantWords(t, c.get(t, "{.status.currentMetrics}", "--namespace", "market", "hpa/web"), "averageUtilization")
		wantEqual(t, "nodes with a figure", len(strings.Fields(c.get(t, "{.items[*].usage.cpu}", "nodes.metrics.k8s.io"))), 3)
	})
	t.Run("the forbidden pod is blocked", c.checkPolicy)
	t.Run("a second apply changes nothing", func(t *testing.T) { wantEqual(t, "changed", c.apply(t, "--offline").Changed, false) })
	t.Run("the announcing node dies", c.checkFailover)
	t.Run("the addresses change", c.checkOtherAddresses)
	t.Run("the ingress is removed", c.checkRemoval)
}

func (c market) checkHints(t *testing.T) {
	c.turnOn(t, "")
	lines := []string{"`ingress: {}`", "`loadBalancer: {addresses: [FIRST-LAST]}`", "`metrics: {}`"}
	for _, argv := range [][]string{{"slipway", "image", "save", "-f", c.file, "--to", filepath.Join(t.TempDir(), "bare.tar")}, {"slipway", "apply", "-f", c.file, "--dry-run"}} {
		got := c.try(t, argv...)
		got.expect(t, 0)
		wantWords(t, got.stderr, lines...)
	}
}

func (c market) checkPreflight(t *testing.T) {
	other := startHosts(t, 1)[0]
	c.turnOn(t, fmt.Sprintf(allAddons, other))
	wantWords(t, c.applyFails(t, 3).Error.Message, "another machine answers for "+other)

	c.turnOn(t, fmt.Sprintf(allAddons, firstPool))
	worker := hostContainer(c.hosts[1])
	c.on(t, worker, "systemd-run --unit web --socket-property ListenStream=80 /bin/true")
	defer c.on(t, worker, "systemctl stop web.socket")
	wantWords(t, c.applyFails(t, 3).Error.Message, "port 80 is taken", "addons.ingress")
}

func (c market) checkInstall(t *testing.T) {
	c.turnOn(t, fmt.Sprintf(allAddons, firstPool))
	archive := filepath.Join(t.TempDir(), "market.tar")
	wantWords(t, c.must(t, "slipway", "image", "save", "-f", c.file, "--to", archive), "slipway/ingress:", "slipway/load-balancer:", "slipway/metrics:")
	c.shell = c.with("SLIPWAY_HOME=" + filepath.Dir(c.file) + "/home")
	c.must(t, "slipway", "image", "load", archive)
	wantReady(t, c.apply(t, "--offline", "--timeout", "7m"), 3)
	wantEqual(t, "the claim", c.get(t, "{.status.phase}", "--namespace", "market", "pvc/db"), "Bound")
	c.must(t, "slipway", "status", "--cluster", c.name)
}

// ways returns the address of each way in from outside, by the host name that goes with it.
func (c market) ways(t *testing.T) map[string]string {
	ingress := c.addressOf(t, "market", "ingress/web")
	return map[string]string{"": c.addressOf(t, "market", "service/web"), "market.test": ingress, "route.test": ingress}
}

func (c market) checkReach(t *testing.T) {
	ways := c.ways(t)
	for host, address := range ways {
		wantPage(t, "http://"+address, host, marketPage, 5)
	}
	wantEqual(t, "the Gateway's address", c.get(t, "{.status.addresses[*].value}", "--namespace", "traefik", "gateway/traefik"), ways["route.test"])
	for _, address := range append(c.hosts, ways["market.test"]) {
		wantPage(t, "http://"+address, "market.test", marketPage, 1)
		wantPage(t, "https://"+address, "market.test", marketPage, 1)
	}
}

func (c market) checkPolicy(t *testing.T) {
	c.kubectl(t, "create", "namespace", "outside")
	c.kubectl(t, "label", "namespace", "outside", "pod-security.kubernetes.io/enforce=baseline")
	c.kubectl(t, "run", "outsider", "--namespace", "outside", "--image", "shop.example/front:1", "--", "sleep", "3600")
	fetch := func(namespace, pod, service string) []string {
		return []string{"kubectl", "exec", "--namespace", namespace, pod, "--", "timeout", "4", "wget", "-qO-", "http://" + service + ".market.svc.cluster.local"}
	}
	c.eventually(t, []string{"the prices"}, fetch("market", "deployment/web", "db")...)
	c.eventually(t, []string{marketPage}, fetch("outside", "outsider", "web")...)
	if got := c.try(t, fetch("outside", "outsider", "db")...); got.code == 0 {
		t.Errorf("a pod of another namespace has read %q", got.stdout)
	}
	c.kubectl(t, "delete", "pod", "outsider", "--namespace", "outside", "--now")
}

// checkFailover kills the announcer of each of the two addresses in turn, unless that is the same node.
func (c market) checkFailover(t *testing.T) {
	ways := c.ways(t)
	announcers := strings.Fields(c.get(t, "{.items[*].status.node}", "servicel2statuses", "--namespace", "metallb-system"))
	wantEqual(t, "announced Services", len(announcers), 2)
	for _, host := range c.hosts {
		if !slices.Contains(announcers, nodeName(t, host)) {
			continue
		}
		c.must(t, "docker", "kill", hostContainer(host))
		killed := time.Now()
		// Until the node counts as dead, some requests still go to its pods.
		for _, inARow := range []int{1, 20} {
			for name, address := range ways {
				wantPage(t, "http://"+address, name, marketPage, inARow)
			}
			t.Logf("%s after the death of %s, each way has answered %d times in a row", time.Since(killed).Round(time.Second), host, inARow)
		}
		c.must(t, "docker", "start", hostContainer(host))
		wantPage(t, "http://"+host, "market.test", marketPage, 1)
		c.eventually(t, nil, "slipway", "status", "--cluster", c.name)
	}
}

func (c market) checkOtherAddresses(t *testing.T) {
	c.turnOn(t, fmt.Sprintf(allAddons, secondPool))
	got := c.try(t, "slipway", "apply", "-f", c.file, "--offline")
	got.expect(t, 0)
	wantWords(t, got.stderr, "which get others", "Service market/web")
	for _, object := range []string{"service/web", "ingress/web"} {
		c.eventually(t, nil, "sh", "-c", `kubectl get --namespace market --output wide "$0" | grep '10\.77\.1\.4[4-7]'`, object)
	}
	for host, address := range c.ways(t) {
		wantPage(t, "http://"+address, host, marketPage, 1)
	}
}

func (c market) checkRemoval(t *testing.T) {
	c.turnOn(t, fmt.Sprintf(withoutIngress, secondPool))
	wantWords(t, c.applyFails(t, 3, "--offline").Error.Message, "--yes")
	wantPage(t, "http://"+c.hosts[0], "market.test", marketPage, 1)

	got := c.try(t, "slipway", "apply", "-f", c.file, "--offline", "--yes")
	got.expect(t, 0)
	wantWords(t, got.stderr, "no longer work: Ingress market/web, HTTPRoute market/web")
	c.kubectl(t, "get", "--namespace", "market", "ingress/web", "httproute/web")
	wantEqual(t, "what is left", c.kubectl(t, "get", "namespace/traefik", "ingressclass/traefik", "crd/middlewares.traefik.io", "--ignore-not-found"), "")
	if page, err := fetchPage(t, "http://"+c.hosts[0], "market.test"); err == nil {
		t.Errorf("port 80 still gives %q", page)
	}
	wantPage(t, "http://"+c.addressOf(t, "market", "service/web"), "", marketPage, 1)
	wantEqual(t, "changed", c.apply(t, "--offline").Changed, false)
}

const plainIngress = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: server}
spec: {defaultBackend: {service: {name: server, port: {number: 80}}}}
`

const traefikConfig = `---
apiVersion: slipway/v1
kind: Config
metadata: {name: log}
spec: {match: slipway/ingress, path: etc/traefik.yaml, strategy: merge, data: "accessLog: {}"}
`

func TestTheLifeOfAddons(t *testing.T) {
	// A store of its own, since a newer add-on in the lab's would reach other tests.
	c, archive := newCluster(t, "addons", "\n  addons: {ingress: {}, loadBalancer: {}, metrics: {}}"+oneMaster), filepath.Join(t.TempDir(), "all.tar")
	c.must(t, "slipway", "image", "save", "-f", c.file, "--to", archive)
	c.shell = c.with("SLIPWAY_HOME=" + filepath.Dir(c.file) + "/home")
	c.must(t, "slipway", "image", "load", archive)
	c.showAddonsOnFailure(t)
	c.rewrite(t, oneMaster)
	wantReady(t, c.apply(t, "--offline"), 1)
	master := c.node("master-1")
	c.loadBusybox(t, master)
	c.runPod(t, "server", master, 80)
	c.feed(t, plainIngress, "kubectl", "apply", "-f", "-").expect(t, 0)
	wantAtTheNodes := func(t *testing.T) {
		addresses := strings.Fields(c.get(t, `{.items[*].status.addresses[?(@.type=="InternalIP")].address}`, "nodes"))
		c.eventually(t, addresses, "kubectl", "get", "ingress/server", "--output", "jsonpath={.status}")
		c.eventually(t, addresses, "kubectl", "get", "gateway/traefik", "--namespace", "traefik", "--output", "jsonpath={.status.addresses}")
		for _, address := range addresses {
			wantPage(t, "http://"+address, "", "I am server", 1)
		}
	}
	change := func(t *testing.T, addons, documents string) {
		c.rewrite(t, "\n  addons: {"+addons+"}"+oneMaster+documents)
		c.apply(t, "--offline", "--yes", "--prune")
		wantEqual(t, "what a dry run finds", fmt.Sprint(c.apply(t, "--dry-run").Plan), "[]")
	}
	versions := func(t *testing.T) (all []string) {
		for _, app := range decode[[]processor.Application](t, c.must(t, "slipway", "app", "list", "--cluster", c.name, "-o", "json")) {
			all = append(all, app.Image+" "+string(app.Status))
		}
		return all
	}

	t.Run("a pod's host port is not taken from it", func(t *testing.T) {
		c.rewrite(t, "\n  addons: {ingress: {}}"+oneMaster)
		wantWords(t, c.applyFails(t, 3).Error.Message, "port 80", "the pod default/server")
	})
	c.kubectl(t, "delete", "pod", "server")
	c.runPod(t, "server", master, 0)
	inOrder(t)("an ingress by itself has the nodes' addresses", func(t *testing.T) {
		change(t, "ingress: {}", "")
		wantAtTheNodes(t)
	})
	t.Run("also those of nodes that come and go", func(t *testing.T) {
		change(t, "ingress: {}", "    - {roles: [node], container: {}}\n")
		wantAtTheNodes(t)
		change(t, "ingress: {}", "")
	})
	t.Run("it takes a Config, and a load balancer's address", func(t *testing.T) {
		change(t, "ingress: {}, loadBalancer: {}, metrics: {}", traefikConfig)
		address := c.addressOf(t, "traefik", "service/traefik")
		c.eventually(t, []string{address}, "kubectl", "get", "ingress/server")
		wantPage(t, "http://"+address, "", "I am server", 1)
		c.eventually(t, []string{`"GET / HTTP/1.1" 200`}, "kubectl", "logs", "--namespace", "traefik", "daemonset/traefik")
	})
	t.Run("a newer image upgrades one, and it rolls back", func(t *testing.T) {
		before, parts := versions(t), filepath.Join(t.TempDir(), "parts")
		c.must(t, "cp", "-rs", os.Getenv("LAB_ADDON_PARTS"), parts)
		c.must(t, "sed", "-i", "-E", `s/^(metrics-server: v[0-9]+\.[0-9]+)\..*/\1.99/`, parts+"/versions.yaml")
		c.must(t, "slipway", "image", "addon", "metrics", "--from", parts)
		c.apply(t, "--offline")
		wantWords(t, c.get(t, "{..image}", "--namespace", "kube-system", "deployment/metrics-server"), ".99")
		c.must(t, "slipway", "app", "rollback", "slipway/metrics", "--cluster", c.name)
		wantEqual(t, "versions", fmt.Sprint(versions(t)), fmt.Sprint(before))
	})
	t.Run("without the load balancer, it is back at the nodes", func(t *testing.T) {
		c.must(t, "slipway", "app", "remove", "slipway/metrics", "--yes", "--cluster", c.name)
		change(t, "ingress: {}", traefikConfig)
		wantAtTheNodes(t)
	})
	t.Run("nothing is left", func(t *testing.T) {
		change(t, "", "")
		wantEqual(t, "applications", fmt.Sprint(versions(t)), "[]")
		wantEqual(t, "objects", c.kubectl(t, "get", "crd,namespace,clusterrole,apiservice,ingressclass", "--selector", "app.kubernetes.io/managed-by=slipway", "--output", "name"),
			"clusterrole.rbac.authorization.k8s.io/slipway-network-policy\nclusterrole.rbac.authorization.k8s.io/slipway-storage")
		c.kubectl(t, "get", "ingress/server")
	})
}
