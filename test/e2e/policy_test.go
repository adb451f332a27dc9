//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/busybox"
)

// vaultPolicy closes a namespace, but for friends that come to port 8080.
const vaultPolicy = `
apiVersion: v1
kind: Namespace
metadata: {name: vault}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: friends-only, namespace: vault}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: friend}}}]
      ports: [{port: 8080}]
`

// vault is a database in a closed namespace, with a friend and a stranger on another node and a neighbour on its own.
type vault struct {
	*cluster
	// far and near are the names of Nodes that have busybox. The database is on the second.
	far, near string
	addresses []string
}

func newVault(t *testing.T, c *cluster, far, near string) *vault {
	t.Helper()
	v := &vault{cluster: c, far: far, near: near}
	c.feed(t, vaultPolicy, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.runPod(t, "friend", far, 0)
	c.runPod(t, "stranger", far, 0)
	c.runPod(t, "neighbour", near, 0)
	v.start(t, "vault", "db", "mkdir /rows; echo the rows >/rows/index.html; exec httpd -f -p 8080 -h /rows")
	c.kubectl(t, "wait", "--for", "condition=Ready", "--timeout", "2m", "pod/friend", "pod/stranger", "pod/neighbour")
	c.kubectl(t, "wait", "--for", "condition=Ready", "--timeout", "2m", "--namespace", "vault", "pod/db")
	v.addresses = strings.Fields(c.get(t, "{.status.podIPs[*].ip}", "--namespace", "vault", "pod", "db"))
	return v
}

// start makes a pod beside the database. Its hook keeps kubelet from reporting the pod's address for a while.
func (v *vault) start(t *testing.T, namespace, name, script string) {
	t.Helper()
	v.eventually(t, nil, "kubectl", "get", "--namespace", namespace, "serviceaccount", "default")
	v.feed(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: %s}
spec:
  nodeName: %s
  terminationGracePeriodSeconds: 0
  containers:
    - {name: main, image: %s, imagePullPolicy: Never, command: [sh, -c, %q], lifecycle: {postStart: {exec: {command: [sleep, "3"]}}}}
`, name, namespace, v.near, busybox.Name, script), "kubectl", "apply", "-f", "-").expect(t, 0)
}

func fetchLine(address string) string {
	return "timeout 2 wget -qO- http://" + net.JoinHostPort(address, "8080") + " || echo blocked"
}

// wantAnswer has each pod ask the database at each of its addresses.
func (v *vault) wantAnswer(t *testing.T, want string, pods ...string) {
	t.Helper()
	for _, pod := range pods {
		for _, address := range v.addresses {
			wantEqual(t, pod+" at "+address, v.kubectl(t, "exec", pod, "--", "sh", "-c", fetchLine(address)), want)
		}
	}
}

func (v *vault) wantClosed(t *testing.T) {
	t.Helper()
	for _, address := range v.addresses {
		v.eventually(t, []string{"the rows"}, "kubectl", "exec", "friend", "--", "sh", "-c", fetchLine(address))
	}
	v.wantAnswer(t, "blocked", "stranger", "neighbour")
	v.wantReaches(t, "stranger", "neighbour")
}

// firstWords returns what new pods of these namespaces get when they fetch from the stranger, as the first thing that they do.
func (v *vault) firstWords(t *testing.T, name string, namespaces ...string) (heard []string) {
	t.Helper()
	for _, namespace := range namespaces {
		v.start(t, namespace, name, fetchLine(v.get(t, "{.status.podIP}", "pod", "stranger"))+"; echo end; exec sleep 600")
	}
	for _, namespace := range namespaces {
		logs := []string{"kubectl", "logs", "--namespace", namespace, name}
		v.eventually(t, []string{"end"}, logs...)
		heard = append(heard, v.must(t, logs...))
	}
	return heard
}

func (v *vault) checkFirstPacket(t *testing.T) {
	heard := v.firstWords(t, "early", "vault", "default")
	wantWords(t, heard[0], "blocked")
	wantWords(t, heard[1], "I am stranger")
}

// checkFinishedPod is given the container of the database's node.
func (v *vault) checkFinishedPod(t *testing.T, container string) {
	v.kubectl(t, "run", "job", "--image", busybox.Name, "--restart", "Never", "--overrides", `{"spec": {"nodeName": "`+v.near+`"}}`, "--", "sleep", "2")
	v.kubectl(t, "wait", "--for", "jsonpath={.status.phase}=Succeeded", "--timeout", "1m", "pod/job")
	address := netip.MustParseAddr(v.get(t, "{.status.podIP}", "pod", "job"))
	// This stands for the 250 pods after which its address would come round again.
	v.on(t, container, fmt.Sprintf("cd /run/cni-ipam/slipway && touch . && systemctl restart slipway-host && printf %s >last_reserved_ip.0", address.Prev()))
	wantWords(t, v.firstWords(t, "successor", "vault")[0], "blocked")
}

// checkStuckEnforcer starts an enforcer while the one before still has the queue, so that it fails as it does by chance on a
// busy node. Its next start is in a flood of packets. It is given the container of the database's node.
func (v *vault) checkStuckEnforcer(t *testing.T, container string) {
	const label = "app.kubernetes.io/name"
	list := []string{"kubectl", "get", "pods", "--namespace", "kube-system", "--output", "name",
		"--selector", label + "=slipway-network-policy", "--field-selector", "spec.nodeName=" + v.near}
	older := v.must(t, list...)
	// Without its label it is no longer the DaemonSet's, which makes another.
	v.kubectl(t, "label", "--namespace", "kube-system", older, label+"-")
	v.eventually(t, []string{"pod/"}, list...)
	newer := v.must(t, list...)
	v.eventually(t, []string{"could not open nfqueue socket"}, "kubectl", "logs", "--namespace", "kube-system", newer)

	flood := v.on(t, container, `nsenter --net --target $(pgrep -f '^httpd .* /rows') timeout 200 bash -c 'while :; do echo >/dev/udp/$0/9; done' `+
		v.get(t, "{.status.podIP}", "pod", "stranger")+" >/dev/null 2>&1 & echo $!")
	v.kubectl(t, "delete", "--namespace", "kube-system", older)
	v.eventually(t, []string{"enforces"}, "docker", "exec", container, "/opt/slipway/bin/slipway-policy", "check")
	v.on(t, container, "kill "+flood)
	v.eventually(t, nil, "slipway", "status", "--cluster", v.name)
	wantEqual(t, "restarts", v.get(t, "{.status.containerStatuses[0].restartCount}", "--namespace", "kube-system", newer), "1")
	v.wantClosed(t)
}
