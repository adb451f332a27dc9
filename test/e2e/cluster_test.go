//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/busybox"
)

// cluster is a Clusterfile with a kubeconfig of its own. It is reset when the test ends.
type cluster struct {
	shell
	name, file, kubeconfig string
}

// failure is what -o json prints for an error.
type failure struct {
	Error struct {
		Code                      int
		Phase, Node, Message, Log string
	}
}

const (
	oneMaster = `
  hosts:
    - {roles: [master], container: {}}
`
	masterAndWorker = oneMaster + `    - {roles: [node], container: {}}
`
)

// newCluster writes a Clusterfile whose spec goes on with spec.
func newCluster(t *testing.T, name, spec string) *cluster {
	dir := t.TempDir()
	c := &cluster{name: namePrefix + name, file: filepath.Join(dir, "Clusterfile"), kubeconfig: filepath.Join(dir, "kubeconfig")}
	c.shell = shell{}.with("KUBECONFIG=" + c.kubeconfig)
	c.rewrite(t, spec)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.try(t, "kubectl", "get", "nodes,pods", "--all-namespaces", "--output", "wide", "--request-timeout", "5s").stdout)
			t.Log(c.try(t, "kubectl", "events", "--types", "Warning", "--all-namespaces", "--request-timeout", "5s").stdout)
		}
		c.must(t, "slipway", "reset", "--yes", "--cluster", c.name)
	})
	return c
}

func (c *cluster) rewrite(t *testing.T, spec string) {
	if !strings.Contains(spec, "\n  image:") {
		spec = "\n  image: [kubernetes:v1.34.3]" + spec
	}
	writeFile(t, c.file, "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: "+c.name+"}\nspec:"+spec)
}

func (c *cluster) applyArgs(flags ...string) []string {
	return append([]string{"slipway", "apply", "-f", c.file, "-o", "json", "--timeout", "5m"}, flags...)
}

func (c *cluster) apply(t *testing.T, flags ...string) processor.Result {
	t.Helper()
	return decode[processor.Result](t, c.must(t, c.applyArgs(flags...)...))
}

// applyFails expects the exit code, and the same in the JSON error.
func (c *cluster) applyFails(t *testing.T, code int, flags ...string) failure {
	t.Helper()
	failed := decode[failure](t, c.try(t, c.applyArgs(flags...)...).expect(t, code))
	wantEqual(t, "the error's code", failed.Error.Code, code)
	return failed
}

func (c *cluster) node(suffix string) string { return c.name + "-" + suffix }

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return c.must(t, append([]string{"kubectl"}, args...)...)
}

func (c *cluster) get(t *testing.T, jsonPath string, what ...string) string {
	t.Helper()
	return c.kubectl(t, slices.Concat([]string{"get"}, what, []string{"--output", "jsonpath=" + jsonPath})...)
}

// on runs a shell line in a container.
func (c *cluster) on(t *testing.T, container, line string) string {
	t.Helper()
	return c.must(t, "docker", "exec", container, "sh", "-c", line)
}

// inEngine lists the containers, volumes and networks that carry the cluster's label.
func (c *cluster) inEngine(t *testing.T) string {
	t.Helper()
	var found []string
	for _, list := range [][]string{{"container", "ls", "--all"}, {"volume", "ls"}, {"network", "ls"}} {
		argv := slices.Concat([]string{"docker"}, list, []string{"--quiet", "--filter", "label=io.slipway.cluster=" + c.name})
		found = append(found, strings.Fields(c.must(t, argv...))...)
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

// engineContents lists everything in the engine but images, labelled or not.
func engineContents(t *testing.T) string {
	t.Helper()
	return shell{}.must(t, "sh", "-c", "{ docker ps -aq; docker volume ls -q; docker network ls -q; } | sort")
}

func wantReady(t *testing.T, result processor.Result, count int) {
	t.Helper()
	if len(result.Nodes) != count || slices.ContainsFunc(result.Nodes, func(n processor.Node) bool { return !n.Ready }) {
		t.Fatalf("want %d Ready nodes, got %+v", count, result.Nodes)
	}
}

func (c *cluster) loadBusybox(t *testing.T, containers ...string) {
	t.Helper()
	archive, err := busybox.Archive()
	if err != nil {
		t.Fatal(err)
	}
	for _, container := range containers {
		c.feed(t, string(archive), "docker", "exec", "--interactive", container, "ctr", "-n", "k8s.io", "images", "import", "--local", "-").expect(t, 0)
	}
}

func busyboxFile(t *testing.T) string {
	t.Helper()
	archive, err := busybox.Archive()
	if err != nil {
		t.Fatal(err)
	}
	return writeFile(t, filepath.Join(t.TempDir(), "busybox.tar"), string(archive))
}

// runPod starts a pod on a node that serves its own name on port 8080, with a Service of that name.
func (c *cluster) runPod(t *testing.T, name, node string, hostPort int) {
	t.Helper()
	c.feed(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  nodeSelector: {kubernetes.io/hostname: %[2]s}
  tolerations: [{key: dedicated, operator: Exists}, {key: node-role.kubernetes.io/control-plane, operator: Exists}]
  terminationGracePeriodSeconds: 0
  containers:
    - name: web
      image: %[3]s
      imagePullPolicy: Never
      command: [sh, -c, "echo %[1]s has started; mkdir -p /www; echo I am %[1]s >/www/index.html; exec httpd -f -p 8080 -h /www"]
      ports: [{containerPort: 8080, hostPort: %[4]d}]
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 80, targetPort: 8080}], ipFamilyPolicy: PreferDualStack}
`, name, node, busybox.Name, hostPort), "kubectl", "apply", "-f", "-").expect(t, 0)
}

// withFrozenPod calls during while a node has a pod that signals do not reach.
func (c *cluster) withFrozenPod(t *testing.T, container string, during func()) {
	t.Helper()
	c.on(t, container, readFile(t, "testdata/freeze-pod.sh"))
	during()
	wantEqual(t, "pods that are left", c.on(t, container, "pgrep -x pause || true"), "")
	c.on(t, container, "[ ! -d /sys/fs/cgroup/freezer ] || umount /sys/fs/cgroup/freezer")
}

// wantReaches has one pod fetch from another, by the DNS name of its Service.
func (c *cluster) wantReaches(t *testing.T, client, server string) {
	t.Helper()
	c.eventually(t, []string{"I am " + server}, "kubectl", "exec", client, "--", "timeout", "3", "wget", "-qO-", "http://"+server+".default.svc.cluster.local")
}

// wantTraffic shows that a pod on one node reaches a Service backed by a pod on another.
func (c *cluster) wantTraffic(t *testing.T, from, to string) {
	t.Helper()
	c.loadBusybox(t, slices.Compact([]string{from, to})...)
	c.runPod(t, "client", from, 0)
	c.runPod(t, "server", to, 0)
	c.wantReaches(t, "client", "server")
}

func decodeResult(t *testing.T, text string) processor.Result {
	t.Helper()
	return decode[processor.Result](t, text)
}
