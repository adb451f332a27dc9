//go:build e2e && full

package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/busybox"
)

const hardenedHosts = `
  hosts:
    - {roles: [master], container: {count: 3}}
    - {roles: [node], container: {}}
`

// hardened is a cluster that the release has made; its checks run in order.
type hardened struct{ upgradedCluster }

func TestTheReleasesClusterGetsTheSafeDefaults(t *testing.T) {
	c := hardened{upgradedCluster{cluster: newCluster(t, "harden", hardenedHosts)}}
	c.masters, c.workers = []string{c.node("master-1"), c.node("master-2"), c.node("master-3")}, []string{c.node("node-1")}
	c.must(t, releaseFile(t, "bin/slipway"), "apply", "-f", c.file, "--timeout", "5m")
	c.kubectl(t, "create", "secret", "generic", "old", "--from-literal", "word=opensesame")
	c.loadBusybox(t, c.workers...)
	c.feed(t, servedDeployment, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout", "2m")

	step := inOrder(t)
	step("no client sees the change, though it is killed twice", c.checkChange)
	step("a backup has no Secret in the clear, and a lost key returns", c.checkKey)
	step("the profile cis and a user's audit policy take effect", c.checkProfile)
}

func (c hardened) checkChange(t *testing.T) {
	c.on(t, c.masters[0], "grep -q opensesame "+etcdDatabase)
	c.anonymously(t, c.masters[0], "/version").expect(t, 0)
	wantWords(t, c.try(t, "slipway", "status", "--cluster", c.name).stderr, "lacks the safe defaults")
	wantWords(t, fmt.Sprint(c.apply(t, "--dry-run").Plan), "turn on the safe defaults", "serving certificate", "encrypt the Secrets")

	wantNoFailure := c.poll(t)
	// At each stop, the masters differ in what they do with the key.
	for i, at := range [][]string{{c.masters[1], "start kube-apiserver"}, {"have the API server of " + c.masters[1]}} {
		c.signalAt(t, os.Kill, at, c.applyArgs()...)
		name := fmt.Sprint("between", i)
		c.eventually(t, nil, askOwnAPI(c.masters[0], "create", "secret", "generic", name, "--from-literal", "word=opensesame")...)
		c.eventually(t, []string{name}, askOwnAPI(c.masters[2], "get", "secret", name)...)
		c.eventually(t, nil, askOwnAPI(c.masters[0], "logs", "deployment/web")...)
	}
	wantReady(t, c.apply(t), 4)
	wantNoFailure()

	c.wantEncrypted(t, "old", "opensesame", c.masters...)
	c.wantSafeDefaults(t, c.masters[1], c.workers[0])
	logged := c.must(t, "sh", "-c", `for master; do docker exec $master grep -h '"name":"fresh"' `+auditLog+`; done; true`, "-", c.masters[0], c.masters[1], c.masters[2])
	if wantWords(t, logged, `"level":"Metadata"`, `"verb":"create"`); strings.Contains(logged, "requestObject") {
		t.Errorf("the audit log has the Secret itself: %s", logged)
	}
	wantEqual(t, "changed by a second apply", c.apply(t).Changed, false)
	wantEqual(t, "status's warnings", c.try(t, "slipway", "status", "--cluster", c.name).stderr, "")
}

func (c hardened) checkKey(t *testing.T) {
	const key = "/etc/kubernetes/pki/encryption/config.yaml"
	backup, content := filepath.Join(t.TempDir(), "backup.tar.gz"), c.on(t, c.masters[0], "cat "+key)
	c.must(t, "slipway", "backup", "--cluster", c.name, "--to", backup)
	wantEqual(t, "the backup's key", c.must(t, "tar", "-xzOf", backup, "encryption.yaml"), content)
	wantEqual(t, "values in the backup", c.must(t, "sh", "-c", `tar -xzOf "$0" | grep -ac -e opensesame -e swordfish || true`, backup), "0")

	for _, master := range c.masters {
		c.on(t, master, "rm "+key)
	}
	c.wantProblem(t, processor.ProblemDrift, c.masters[1], "key for Secrets")
	c.apply(t)
	for _, master := range c.masters {
		wantEqual(t, "the key on "+master, c.on(t, master, "cat "+key), content)
	}
}

const restrictedPod = `
apiVersion: v1
kind: Pod
metadata: {name: tame}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - {name: c, image: %s, command: [sleep, "600"], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
`

func (c hardened) checkProfile(t *testing.T) {
	master, worker, before := c.masters[0], c.workers[0], hostSettings(t)
	c.rewrite(t, `
  profile: cis
  api:
    auditPolicy: |
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules: [{level: Request, resources: [{resources: [configmaps]}], namespaces: [default]}]`+hardenedHosts)
	wantReady(t, c.apply(t), 4)
	c.must(t, askOwnAPI(master, "create", "configmap", "audited", "--from-literal", "word=in-full")...)
	wantWords(t, c.on(t, master, "grep audited "+auditLog), "in-full")
	c.wantProfile(t, master, worker)
	wantEqual(t, "this machine's settings", hostSettings(t), before)
	wantEqual(t, "changed by a second apply", c.apply(t).Changed, false)
}

func (c *cluster) wantProfile(t *testing.T, master, worker string) {
	t.Helper()
	plain := []string{"kubectl", "run", "plain", "--image", busybox.Name, "--image-pull-policy", "Never", "--command", "--", "sleep", "600"}
	wantWords(t, c.try(t, plain...).stderr, `violates PodSecurity "restricted`)
	c.feed(t, fmt.Sprintf(restrictedPod, busybox.Name), "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "wait", "--for", "condition=Ready", "pod/tame", "--timeout", "2m")
	c.must(t, append([]string{"kubectl", "--namespace", "kube-system"}, plain[1:]...)...)
	c.eventually(t, []string{"Seccomp:\t2"}, "kubectl", "--namespace", "kube-system", "exec", "plain", "--", "cat", "/proc/1/status")

	for _, node := range []string{master, worker} {
		wantWords(t, c.kubectl(t, "get", "--raw", "/api/v1/nodes/"+node+"/proxy/configz"), `"protectKernelDefaults":true`)
		wantEqual(t, "files that others can read on "+node, c.on(t, node, "find /etc/systemd/system/kubelet.service /etc/cni/net.d /var/lib/kubelet/config.yaml "+
			"/etc/kubernetes -type f -perm /077 ! -name '*.crt' ! -empty"), "")
	}
	address := c.get(t, `{.status.addresses[?(@.type=="InternalIP")].address}`, "node", master)
	for _, port := range []string{"6443", "10250"} {
		for suite, taken := range map[uint16]bool{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256: true, tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA: false} {
			dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}}}
			connection, err := dialer.DialContext(t.Context(), "tcp", net.JoinHostPort(address, port))
			if wantEqual(t, "port "+port+" takes "+tls.CipherSuiteName(suite), err == nil, taken); err == nil {
				connection.Close()
			}
		}
	}
}
