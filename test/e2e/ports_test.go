//go:build e2e && full

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/busybox"
)

const portsSpec = `
  hosts:
    - {roles: [master], container: {ports: [%s]}}
    - {roles: [node], container: {ports: [%s]}}
`

// rowServer serves what is in its volume, which only the test writes to.
const rowServer = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: rows}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: rows, labels: {app: rows}}
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{name: rows, persistentVolumeClaim: {claimName: rows}}]
  containers:
    - {name: web, image: "` + busybox.Name + `", imagePullPolicy: Never, command: [httpd, -f, -p, "8080", -h, /rows], volumeMounts: [{name: rows, mountPath: /rows}]}
---
apiVersion: v1
kind: Service
metadata: {name: rows}
spec: {type: NodePort, selector: {app: rows}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rows}
spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: rows, port: {number: 80}}}}]}}]}
`

// published is a cluster whose ports change. Its checks run in order.
type published struct {
	*cluster
	master, worker string
}

func TestPortsChangeOnARunningCluster(t *testing.T) {
	c := &published{cluster: newCluster(t, "ports", fmt.Sprintf(portsSpec, "", "'18180:30080'"))}
	c.master, c.worker = c.node("master-1"), c.node("node-1")
	step := inOrder(t)
	step("the release makes it", c.create)
	step("a port that is taken is refused before any change", c.checkRefusal)
	step("ports are added and moved, and an Ingress answers on them", c.checkChange)
	step("a node whose new port is taken meanwhile runs as before", c.checkRace)
	step("a change that is killed half way is finished", c.checkKill)
	step("the ports outlast a stop", c.checkRestart)
	step("nothing is left of a node that goes", c.checkRemoval)
}

func (c *published) publish(t *testing.T, master, worker string) {
	c.rewrite(t, "\n  addons: {ingress: {}}"+fmt.Sprintf(portsSpec, master, worker))
}

func fetchRow(port string) []string {
	return []string{"timeout", "3", os.Getenv("LAB_BUSYBOX"), "wget", "-qO-", "http://127.0.0.1:" + port + "/row"}
}

func (c *published) wantRow(t *testing.T, ports ...string) {
	t.Helper()
	for _, port := range ports {
		began := time.Now()
		c.eventually(t, []string{"forty-two"}, fetchRow(port)...)
		t.Logf("port %s answered after %s", port, time.Since(began).Round(time.Millisecond))
	}
}

func (c *published) wantPorts(t *testing.T, want string) {
	t.Helper()
	nodes := decode[processor.Health](t, c.must(t, "slipway", "status", "--cluster", c.name, "-o", "json")).Nodes
	wantEqual(t, "the ports in status", fmt.Sprint(nodes[0].Ports, nodes[1].Ports), want)
	wantEqual(t, "the containers, volumes and networks", len(strings.Fields(c.inEngine(t))), 2+2+1)
}

func (c *published) savedFiles(t *testing.T) int {
	return len(strings.Fields(c.must(t, "docker", "images", "--all", "--quiet", "--filter", "label=io.slipway.cluster="+c.name)))
}

func (c *published) create(t *testing.T) {
	c.must(t, append([]string{releaseFile(t, "bin/slipway")}, c.applyArgs()[1:]...)...)
	c.loadBusybox(t, c.worker)
	c.feed(t, rowServer, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "wait", "--for", "condition=Ready", "pod/rows", "--timeout", "2m")
	c.on(t, c.worker, "cd /var/lib/slipway/volumes/*_rows && echo forty-two >row && echo mine >/root/note")
	c.wantRow(t, "18180")
}

// takePort listens until the test ends.
func takePort(t *testing.T, port string) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { taken.Close() })
}

func (c *published) checkRefusal(t *testing.T) {
	takePort(t, "18181")
	before := c.inEngine(t)
	c.publish(t, "'18180:80'", "'18181:80'")
	wantWords(t, c.applyFails(t, 3).Error.Message, c.worker, "port 127.0.0.1:18181 is in use")
	wantEqual(t, "the engine", c.inEngine(t), before)
	wantEqual(t, "the row", c.must(t, fetchRow("18180")...), "forty-two")
}

func (c *published) checkChange(t *testing.T) {
	before := c.inEngine(t)
	wantWords(t, c.try(t, "slipway", "status", "-f", c.file).expect(t, 1), "127.0.0.1:18180:30080/tcp", "publishes other ports")
	wantWords(t, c.must(t, c.applyArgs("--dry-run")...), "stop publishing 127.0.0.1:18180:30080/tcp")
	wantEqual(t, "the engine after a dry run", c.inEngine(t), before)

	run := c.try(t, c.applyArgs()...)
	wantReady(t, decodeResult(t, run.expect(t, 0)), 2)
	wantWords(t, fmt.Sprint(planned(t, run)), "publish 127.0.0.1:18181:80/tcp", "restart the node")
	c.wantRow(t, "18180", "18181")
	c.wantPorts(t, "[127.0.0.1:18180:80/tcp] [127.0.0.1:18181:80/tcp]")
	wantEqual(t, "a file outside /var", c.on(t, c.worker, "cat /root/note"), "mine")
	wantEqual(t, "what a second apply changes", c.apply(t).Changed, false)
}

func (c *published) checkRace(t *testing.T) {
	before := c.inEngine(t)
	c.publish(t, "'18180:80'", "'18182:80'")
	run := c.actAt(t, []string{"to change its ports"}, func(*os.Process) { takePort(t, "18182") }, c.applyArgs()...)
	wantWords(t, run.expect(t, 1), "keeps its container and its ports", "18182")
	wantEqual(t, "the engine", c.inEngine(t), before)
	c.wantRow(t, "18181")
}

func (c *published) checkKill(t *testing.T) {
	c.publish(t, "'18180:80'", "")
	c.signalAt(t, syscall.SIGKILL, []string{"with its new ports"}, c.applyArgs()...)
	t.Log(c.must(t, "docker", "ps", "--all", "--format", "{{.Names}} {{.Status}}"))
	wantReady(t, c.apply(t), 2)
	c.wantRow(t, "18180")
	c.wantPorts(t, "[127.0.0.1:18180:80/tcp] []")
	wantWords(t, c.try(t, fetchRow("18181")...).stderr, "refused")
}

func (c *published) checkRestart(t *testing.T) {
	wantEqual(t, "what the engine does at its start", c.must(t, "docker", "inspect", "--format", "{{.HostConfig.RestartPolicy.Name}}", c.master), "unless-stopped")
	c.must(t, "slipway", "stop", "--cluster", c.name)
	c.must(t, "slipway", "start", "--cluster", c.name)
	c.wantRow(t, "18180")
}

func (c *published) checkRemoval(t *testing.T) {
	c.scale(t, "scale-down", "--nodes", c.worker, "--delete-volumes")
	wantEqual(t, "the containers, volumes and networks", len(strings.Fields(c.inEngine(t))), 1+1+1)
	wantEqual(t, "the images of the nodes' files", c.savedFiles(t), 1)
	c.must(t, "slipway", "reset", "--yes", "--cluster", c.name)
	wantEqual(t, "what reset leaves", c.inEngine(t), "")
	wantEqual(t, "the images that reset leaves", c.savedFiles(t), 0)
}
