//go:build e2e && full

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	upgradeSpec = `
  image: [%s]
  pki: {validity: 7000d}
  hosts:
    - {roles: [master], container: {count: 3}}
    - {roles: [node], container: {count: 2}}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: witness}
spec:
  action: [pre-upgrade, post-upgrade]
  scope: node
  data: echo "$SLIPWAY_ACTION $(/usr/local/bin/kubelet --version)" >>/var/log/hooks
`

	servedDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: web
          image: slipway.local/busybox:test
          imagePullPolicy: Never
          command: [sh, -c, "mkdir /www; echo web >/www/index.html; exec httpd -f -p 8080 -h /www"]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, failureThreshold: 10}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
`
)

// upgradedCluster is three masters and two workers in containers; its checks run in order.
type upgradedCluster struct {
	*cluster
	masters, workers []string
}

func TestUpgrade(t *testing.T) {
	shell{}.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS"))
	c := upgradedCluster{cluster: newCluster(t, "upgrade", fmt.Sprintf(upgradeSpec, olderBase))}
	c.masters = []string{c.node("master-1"), c.node("master-2"), c.node("master-3")}
	c.workers = []string{c.node("node-1"), c.node("node-2")}
	wantReady(t, c.apply(t), 5)
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	c.loadBusybox(t, c.workers...)
	c.feed(t, servedDeployment, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout", "2m")

	for _, step := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"a founder that could found again gets its protection, and nothing else", c.checkProtection},
		{"no client sees the upgrade, though it is killed and resumed", c.checkUpgrade},
		{"what cannot be done is refused by name", c.checkRefusals},
		{"a bad setting stops at one master, which gets its old pods back", c.checkBadSetting},
		{"changed settings restart only what they concern, and a lost pod returns", c.checkSettings},
		{"a founder that has lost its data starts no etcd", c.checkNoFounding},
	} {
		if !t.Run(step.name, step.check) {
			return
		}
	}
}

type pollTally struct {
	Asked, Retried int
	Failures       []string
}

// poll has a worker ask the Service, and the API by both ways to it, until the returned function is called.
func (c upgradedCluster) poll(t *testing.T) (wantNoFailure func()) {
	t.Helper()
	return c.pollFrom(t, c.workers[0], c.workers[0])
}

// pollFrom does so from the container of a node.
func (c *cluster) pollFrom(t *testing.T, worker, node string) (wantNoFailure func()) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "poller")
	c.with("CGO_ENABLED=0", "HOME="+developersHome).must(t, "go", "build", "-o", program, "../internal/poller")
	c.must(t, "docker", "cp", program, worker+":/poller")
	object := "/api/v1/nodes/" + node
	urls := []string{
		"http://" + c.get(t, "{.spec.clusterIP}", "service", "web"),
		"https://" + c.get(t, "{.spec.clusterIP}", "service", "kubernetes") + object,
		"https://apiserver.cluster.local:6443" + object,
	}
	c.eventually(t, []string{"open"}, "docker", "exec", worker, "timeout", "2", "bash", "-c", ": </dev/tcp/"+strings.TrimPrefix(urls[0], "http://")+"/80 && echo open")

	var stdout, stderr bytes.Buffer
	cmd := c.command(t, append([]string{"docker", "exec", "--interactive", worker, "/poller"}, urls...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceValue(func() error {
		_ = stdin.Close()
		return cmd.Wait()
	})
	t.Cleanup(func() { _ = stop() })
	return func() {
		t.Helper()
		if err := stop(); err != nil {
			t.Fatalf("the poller: %v\n%s", err, &stderr)
		}
		tallies := decode[map[string]pollTally](t, stdout.String())
		for _, url := range urls {
			tally := tallies[url]
			t.Logf("%s: %d requests, %d retried", url, tally.Asked, tally.Retried)
			if tally.Asked < 20 || len(tally.Failures) > 0 {
				t.Errorf("%s was asked %d times, and failed:\n%s", url, tally.Asked, strings.Join(tally.Failures, "\n"))
			}
		}
	}
}

func (c upgradedCluster) checkUpgrade(t *testing.T) {
	certificates := func() string {
		return c.on(t, c.masters[0], "cd /etc/kubernetes && sha256sum pki/*.crt pki/etcd/*.crt *.conf")
	}
	before := certificates()
	upgrade := c.scaleArgs("upgrade", newerBase)
	edits := c.editByHand(t)
	plan := c.must(t, append(upgrade, "--dry-run")...)
	wantWords(t, plan, "upgrade Kubernetes from v1.33.4 to v1.34.3", "upgrade etcd from v3.5", "upgrade containerd from")

	wantNoFailure := c.poll(t)
	killed := c.signalAt(t, os.Kill, []string{c.masters[1], "start etcd"}, upgrade...)
	resumed := c.try(t, upgrade...)
	result := decodeResult(t, resumed.expect(t, 0))
	wantNoFailure()
	c.wantKept(t, edits, plan, killed.stderr+resumed.stderr)

	c.wantMembers(t, result, slices.Concat(c.masters, c.workers)...)
	for _, node := range result.Nodes {
		wantEqual(t, "the kubelet of "+node.Name, node.Version, "v1.34.3")
	}
	containerd := strings.Fields(c.must(t, filepath.Join(os.Getenv("LAB_PARTS"), "bin/containerd"), "--version"))[2]
	c.eventually(t, []string{strings.Repeat("containerd://"+strings.TrimPrefix(containerd, "v")+",", 5)},
		"kubectl", "get", "nodes", "--output", "jsonpath={range .items[*]}{.status.nodeInfo.containerRuntimeVersion}{.spec.unschedulable},{end}")
	for _, node := range slices.Concat(c.masters, c.workers) {
		if old := c.on(t, node, `{ cat /etc/kubernetes/manifests/*; ctr -n k8s.io images ls | grep pinned; } 2>&1 | grep -E ':v(1\.33|3\.5)\.' || true`); old != "" {
			t.Errorf("%s still runs or pins:\n%s", node, old)
		}
	}
	wantWords(t, c.get(t, "{.spec.template.spec.containers[0].image}", "daemonset", "kube-proxy", "--namespace", "kube-system"), ":v1.34.3")
	stored := c.get(t, "{.data.ClusterConfiguration}", "configmap", "kubeadm-config", "--namespace", "kube-system")
	if wantWords(t, stored, "kubernetesVersion: v1.34.3", "imageTag: v3.6"); strings.Contains(stored, "disabled") {
		t.Errorf("kubeadm takes an add-on for disabled:\n%s", stored)
	}
	wantEqual(t, "the certificates", certificates(), before)
	wantEqual(t, "the hooks", c.on(t, c.workers[1], "cat /var/log/hooks"), "pre-upgrade Kubernetes v1.33.4\npost-upgrade Kubernetes v1.34.3")
	wantEqual(t, "drains", len(regexp.MustCompile(`-node-\d+: Upgrade.* drain\n`).FindAllString(resumed.stderr, -1)), 2)

	backups := regexp.MustCompile(`\S+/backups/\S+`).FindAllString(killed.stderr+resumed.stderr, -1)
	if backups = slices.Compact(backups); len(backups) != 1 {
		t.Fatalf("want one backup, from before the first change; got %q", backups)
	}
	if err := os.Remove(backups[0]); err != nil {
		t.Error(err)
	}
	wantEqual(t, "changed by doing it again", c.scale(t, "upgrade", olderBase, newerBase).Changed, false)
}

func (c upgradedCluster) withDocuments(t *testing.T, documents ...string) {
	c.rewrite(t, strings.Join(append([]string{fmt.Sprintf(upgradeSpec, newerBase)}, documents...), "\n---\n"))
}

func (c upgradedCluster) checkRefusals(t *testing.T) {
	wantWords(t, c.applyFails(t, 3).Error.Message, "older than the cluster", "spec.image")
	wantWords(t, c.applyFails(t, 3, "--revert").Error.Message, "runs Kubernetes v1.34.3", "older")
	wantWords(t, c.try(t, c.scaleArgs("upgrade", olderBase)...).expect(t, 3), "older")
	// A dry run downloads nothing.
	wantWords(t, c.try(t, "slipway", "upgrade", "--cluster", c.name, "--dry-run", "-o", "json", "kubernetes:v1.36.1").expect(t, 3), "Kubernetes 1.35")
	c.withDocuments(t, "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, networking: {dnsDomain: other.test}}")
	wantWords(t, c.applyFails(t, 3).Error.Message, "networking.dnsDomain is cluster.local and cannot become other.test")
}

// containers lists the IDs of a component's pods.
func (c upgradedCluster) containers(t *testing.T, component string, nodes ...string) (ids string) {
	t.Helper()
	for _, node := range nodes {
		ids += c.on(t, node, `ctr -n k8s.io tasks ls | grep RUNNING | cut -d' ' -f1 | grep -xF "$(ctr -n k8s.io containers ls -q 'labels."io.kubernetes.container.name"==`+component+`')"`)
	}
	return ids
}

func (c upgradedCluster) checkBadSetting(t *testing.T) {
	others := c.containers(t, "kube-scheduler", c.masters[1:]...)
	c.withDocuments(t, "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, scheduler: {extraArgs: [{name: no-such-flag, value: x}]}}")
	failed := c.applyFails(t, 1).Error
	wantEqual(t, "where it stopped", failed.Phase+" "+failed.Node, "Upgrade "+c.masters[0])
	wantWords(t, failed.Message, "no-such-flag", "old static pods")
	wantEqual(t, "the other schedulers", c.containers(t, "kube-scheduler", c.masters[1:]...), others)
	c.try(t, "docker", "exec", c.masters[0], "grep", "-r", "no-such-flag", "/etc/kubernetes/manifests").expect(t, 1)
}

func (c upgradedCluster) checkSettings(t *testing.T) {
	untouched := func() string {
		return c.containers(t, "etcd", c.masters[1:]...) + c.containers(t, "kube-apiserver", c.masters[1:]...)
	}
	before, proxy := untouched(), c.containers(t, "kube-proxy", c.workers[0])
	c.on(t, c.masters[0], "rm /etc/kubernetes/manifests/etcd.yaml")
	c.withDocuments(t,
		"{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, scheduler: {extraArgs: [{name: kube-api-qps, value: '77'}]}}",
		"{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 66}",
		"{apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration, configSyncPeriod: 7m}")
	edit := c.editFile(t, c.masters[1], schedulerManifest, "s/cpu: 100m/cpu: 102m/")
	applied := c.try(t, c.applyArgs()...)
	c.wantMembers(t, decodeResult(t, applied.expect(t, 0)), slices.Concat(c.masters, c.workers)...)
	c.wantKept(t, []handEdit{edit}, fmt.Sprint(planned(t, applied)), applied.stderr)
	wantWords(t, c.on(t, c.masters[1], "cat /etc/slipway/edited/*"), "cpu: 101m", "cpu: 102m")

	wantEqual(t, "the others' etcd and API server", untouched(), before)
	wantWords(t, c.on(t, c.masters[0], "cat /etc/kubernetes/manifests/etcd.yaml"), "--initial-cluster-state=existing")
	for _, master := range c.masters {
		wantWords(t, c.on(t, master, "cat /proc/[0-9]*/cmdline || true"), "--kube-api-qps=77")
	}
	c.eventually(t, []string{"66 66 66 66 66"}, "kubectl", "get", "nodes", "--output", "jsonpath={.items[*].status.capacity.pods}")
	wantWords(t, c.kubectl(t, "get", "configmaps", "kubelet-config", "kube-proxy", "--namespace", "kube-system", "--output", "yaml"), "maxPods: 66", "configSyncPeriod: 7m")
	if c.containers(t, "kube-proxy", c.workers[0]) == proxy {
		t.Error("kube-proxy was not restarted on its new settings")
	}
	wantEqual(t, "changed", c.apply(t).Changed, false)
}

func TestTheWayBackFromAFailedUpgrade(t *testing.T) {
	const spec = "\n  image: [%s]\n  hosts: [{roles: [master, node], container: {count: 2}}]\n%s"
	shell{}.must(t, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS"))
	c := newCluster(t, "back", fmt.Sprintf(spec, olderBase, ""))
	first, second := c.node("master-1"), c.node("master-2")
	c.apply(t)
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")

	c.rewrite(t, fmt.Sprintf(spec, newerBase, "---\n{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, apiServer: {extraArgs: [{name: no-such-flag, value: x}]}}"))
	failed := c.applyFails(t, 1).Error
	wantEqual(t, "where it stopped", failed.Node, first)
	wantWords(t, failed.Message, "no-such-flag", "serves again, with its old static pods", "slipway restore")
	backup := regexp.MustCompile(`\S+/backups/\S+`).FindString(failed.Message)
	t.Cleanup(func() { _ = os.Remove(backup) })
	wantWords(t, c.try(t, "slipway", "status", "--cluster", c.name).expect(t, 1), "the upgrade from v1.33.4 to v1.34.3 has not ended")

	c.wantMembers(t, decodeResult(t, c.must(t, c.restoreArgs(backup, "--yes")...)), first, second)
	wantEqual(t, "the kubelets", c.get(t, "{.items[*].status.nodeInfo.kubeletVersion}", "nodes"), "v1.33.4 v1.33.4")
	wantWords(t, c.on(t, second, "kubectl --kubeconfig /etc/kubernetes/admin.conf get configmap precious"), "precious")
}
