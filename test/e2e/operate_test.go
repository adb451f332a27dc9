//go:build e2e && full

package e2e

import (
	"archive/tar"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/busybox"
)

// Every value that must stay out of a bundle has the word planted in it.
const operatedSpec = `
  env: [GREETING=planted-env-value]
  secretEnv: [{name: API_WORD}]
  registries: [{host: "127.0.0.1:5999", username: ops, password: planted-registry-password}]
  hosts:
    - {roles: [master], container: {}}
    - {roles: [node], container: {}, labels: {tier: web}, taints: ["dedicated=web:PreferNoSchedule"]}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: chatty}
spec:
  action: post-install
  data: |
    echo planted-hook-text "$GREETING" "$API_WORD"
    kubectl -n kube-system create secret generic mine --from-literal=word=planted-in-a-secret
    kubectl -n kube-system run leaky --image=127.0.0.1:5999/absent --image-pull-policy=Never --env=WORD=planted-pod-env -- planted-argument
`

type operated struct {
	*cluster
	// stranger has no image, log or note.
	stranger       shell
	master, worker string
	created        processor.Result
}

func TestOperate(t *testing.T) {
	c := operated{cluster: newCluster(t, "operate", operatedSpec), stranger: shell{}.with("SLIPWAY_HOME=" + t.TempDir())}
	c.shell = c.with("API_WORD=planted-secret-env")
	c.master, c.worker = c.node("master-1"), c.node("node-1")
	c.created = c.apply(t)
	t.Run("a healthy cluster and its Clusterfile", c.checkHealthy)
	t.Run("a bundle has no secrets", c.checkBundle)
	t.Run("drift is named, and apply repairs it", c.checkDrift)
	t.Run("stop and start", c.checkStopAndStart)
}

func (c operated) health(t *testing.T, code int) processor.Health {
	t.Helper()
	return decode[processor.Health](t, c.stranger.try(t, "slipway", "status", "--cluster", c.name, "-o", "json").expect(t, code))
}

func (c operated) checkHealthy(t *testing.T) {
	health := c.health(t, 0)
	wantReady(t, health.Result, 2)
	wantEqual(t, "the version", health.Kubernetes, "v1.34.3")
	if len(health.Etcd) != 1 || health.Etcd[0].Name != c.master || !health.Etcd[0].Healthy {
		t.Errorf("etcd: %+v", health.Etcd)
	}

	recorded := c.stranger.must(t, "slipway", "status", "--cluster", c.name, "-o", "clusterfile")
	wantWords(t, recorded, "# Left out: passwords", "tier: web", "name: chatty")
	if strings.Contains(recorded, "planted-registry-password") {
		t.Errorf("a password is in:\n%s", recorded)
	}
	c.feed(t, recorded, "slipway", "validate", "-f", "-").expect(t, 0)
}

// bundle returns the files of a new support bundle, by their paths in its folder.
func (c operated) bundle(t *testing.T) map[string]string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bundle.tar.gz")
	// By name alone, and without API_WORD, so that it cannot just search for what the file says.
	shell{}.must(t, "slipway", "support-bundle", "--cluster", c.name, "--to", path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the bundle is %v (%v)", info, err)
	}
	unzipped, err := gzip.NewReader(strings.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		content, readErr := io.ReadAll(archive)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		files[strings.TrimPrefix(header.Name, c.name+"-support/")] = string(content)
	}
}

func (c operated) checkBundle(t *testing.T) {
	// A key and a variable get into kubelet's log, as they might by some program's mistake.
	c.on(t, c.master, `mkdir -p /run/systemd/system/kubelet.service.d && cd /run/systemd/system/kubelet.service.d &&
		printf '[Service]\nExecReload=/bin/sh -c "cat /etc/kubernetes/pki/ca.key /etc/kubernetes/admin.conf; echo leaked planted-env-value; sleep 0.2"\n' >leak.conf &&
		systemctl daemon-reload && systemctl reload kubelet && journalctl --sync`)
	files := c.bundle(t)
	master, worker := "nodes/"+c.master+"/", "nodes/"+c.worker+"/"
	for name, words := range map[string][]string{
		"manifest.json": {`"format": 1`, `"missing": []`}, "status.json": {`"healthy": true`}, "cluster.yaml": {"GREETING=***"},
		"api/nodes.json": {c.worker}, "api/pods.json": {"leaky", "coredns"}, "api/events.json": {"Scheduled"},
		master + "pods/etcd.log": {"raft"}, master + "units/kubelet.log": {"leaked ***"}, master + "inventory.json": {"/usr/local/bin/kubelet"},
		worker + "facts.json": {c.worker}, worker + "routes.txt": {"proto 171"}, worker + "links.txt": {"eth0"},
		worker + "packet-rules.txt": {"table inet slipway"}, worker + "units/containerd.log": {"containerd successfully booted"},
	} {
		wantWords(t, name+":\n"+files[name], words...)
	}

	forbidden := []string{"planted", "PRIVATE KEY"}
	for line := range strings.Lines(c.on(t, c.master, "cd /etc/kubernetes/pki && cat *.key etcd/*.key")) {
		if len(line) > 40 {
			forbidden = append(forbidden, line[:40], base64.StdEncoding.EncodeToString([]byte(line[:39])))
		}
	}
	forbidden = append(forbidden, c.on(t, c.master, "sed -n 's/.*client-key-data: //p' /etc/kubernetes/admin.conf")[60:100])
	runs := ""
	for name, content := range files {
		for _, secret := range forbidden {
			if at := strings.Index(content, secret); at >= 0 {
				t.Errorf("%s has %q: %s", name, secret, content[max(at-200, 0):at])
			}
		}
		if strings.HasSuffix(name, ".json") && !json.Valid([]byte(content)) {
			t.Errorf("%s is not JSON", name)
		} else if strings.HasPrefix(name, "runs/") {
			runs += content
		}
	}
	wantWords(t, runs, "run the hook chatty", "its output is left out")
}

func (c operated) checkDrift(t *testing.T) {
	c.kubectl(t, "label", "node", c.worker, "tier=db", "--overwrite")
	c.kubectl(t, "taint", "node", c.worker, "dedicated-")
	c.on(t, c.master, "mv /etc/kubernetes/manifests/kube-scheduler.yaml /root/")
	// A run that the timer has already begun would put the routes back.
	c.on(t, c.worker, "systemctl stop kubelet slipway-host.timer slipway-host.service && rm /usr/local/bin/kubeadm /etc/systemd/system/slipway-haproxy.service && echo >>/opt/cni/bin/loopback && ip route flush proto 171")
	report := c.stranger.try(t, "slipway", "status", "--cluster", c.name).expect(t, 1)
	for _, line := range []string{
		c.worker + `: the label tier is "db", not "web"`, c.worker + ": the taint dedicated:PreferNoSchedule is missing",
		c.worker + ": kubelet.service is not running", c.worker + ": /usr/local/bin/kubeadm is missing",
		c.worker + ": /opt/cni/bin/loopback has been altered", c.worker + ": not as Slipway set it: routes",
		c.worker + ": /etc/systemd/system/slipway-haproxy.service is missing",
		c.master + ": the static pod /etc/kubernetes/manifests/kube-scheduler.yaml is missing",
	} {
		wantWords(t, report, line+"; `slipway apply` repairs it")
	}
	repaired := c.try(t, c.applyArgs()...)
	repaired.expect(t, 0)
	wantChange(t, planned(t, repaired), processor.ActionRepair, c.master, "start the control plane")
	wantChange(t, planned(t, repaired), processor.ActionRepair, c.worker,
		"/usr/local/bin/kubeadm", "/opt/cni/bin/loopback", "slipway-haproxy.service", "restore routes", "kubelet.service", "write the Node")
	c.health(t, 0)

	// No running program reads this one.
	const certificate = "/etc/kubernetes/super-admin.conf"
	c.on(t, c.master, "mv "+certificate+" /root/kept && echo damaged >"+certificate)
	wantWords(t, c.stranger.try(t, "slipway", "status", "--cluster", c.name).expect(t, 1), c.master+": expired or damaged: super-admin.conf")
	c.on(t, c.master, "mv /root/kept "+certificate)
}

func (c operated) checkStopAndStart(t *testing.T) {
	power := func(verb string) processor.Result {
		return decode[processor.Result](t, c.stranger.must(t, "slipway", verb, "--cluster", c.name, "-o", "json"))
	}
	inspect := func(container, field string) string {
		return c.must(t, "docker", "inspect", "--format", "{{.State."+field+"}}", container)
	}
	c.kubectl(t, "create", "configmap", "kept")
	c.loadBusybox(t, c.worker)
	c.kubectl(t, "run", "tidy", "--image", busybox.Name, "--image-pull-policy", "Never", "--overrides", `{"spec": {"nodeName": "`+c.worker+`"}}`,
		"--", "sh", "-c", `trap 'trap - TERM; sleep 2; echo has saved; exit' TERM; echo at work; while :; do sleep 1; done`)
	c.eventually(t, []string{"at work"}, "kubectl", "logs", "tidy")
	wantEqual(t, "when the engine restarts", c.must(t, "docker", "inspect", "--format", "{{.HostConfig.RestartPolicy.Name}}", c.master), "unless-stopped")
	wantEqual(t, "stop changed", power("stop").Changed, true)
	wantEqual(t, "a second stop changed", power("stop").Changed, false)
	if worker, master := inspect(c.worker, "FinishedAt"), inspect(c.master, "FinishedAt"); worker > master {
		t.Errorf("the worker stopped at %s, after the master at %s", worker, master)
	}
	for _, node := range []string{c.worker, c.master} {
		if inspect(node, "ExitCode") == "137" {
			t.Errorf("%s was killed, not shut down", node)
		}
	}
	wantWords(t, c.health(t, 1).Problems[0].Message, "slipway start")
	wantWords(t, c.bundle(t)["manifest.json"], "the node is stopped", "no master can be reached")

	started := power("start")
	wantReady(t, started, 2)
	wantEqual(t, "the endpoint", started.Endpoint, c.created.Endpoint)
	for i, node := range started.Nodes {
		wantEqual(t, "the address", node.Address, c.created.Nodes[i].Address)
	}
	c.kubectl(t, "get", "configmap", "kept")
	wantWords(t, c.on(t, c.worker, "cat /var/log/pods/default_tidy_*/*/*.log"), "has saved")
	wantWords(t, c.on(t, c.master, "grep -h closed /var/log/pods/kube-system_etcd-*/*/*.log"), "closed etcd server")
	for _, node := range []string{c.worker, c.master} {
		journal := c.on(t, node, "journalctl --output cat _PID=1")
		if wantWords(t, journal, "Stopping slipway-end-pods"); strings.Contains(journal, "timed out") {
			t.Errorf("systemd on %s has waited in vain:\n%s", node, journal)
		}
	}
	wantEqual(t, "a second start changed", power("start").Changed, false)
	c.health(t, 0)
}
