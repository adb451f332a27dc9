//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	etcdDatabase = "/var/lib/etcd/member/snap/db"
	auditLog     = "/var/log/kubernetes/audit/audit.log"
)

// anonymously asks a master's own API server. It takes no passwords, and kubectl wants some login.
func (c *cluster) anonymously(t *testing.T, master, path string) outcome {
	t.Helper()
	return c.try(t, "docker", "exec", master, "kubectl", "--kubeconfig", "/dev/null", "--server", "https://localhost:6443",
		"--certificate-authority", "/etc/kubernetes/pki/ca.crt", "--username", "nobody", "--password", "none", "get", "--raw", path)
}

// wantEncrypted looks for a Secret's value in the API, and in etcd's database beside a text that must be there.
func (c *cluster) wantEncrypted(t *testing.T, secret, value string, masters ...string) {
	t.Helper()
	wantEqual(t, "the Secret", c.kubectl(t, "get", "secret", secret, "--output", "go-template={{.data.word | base64decode}}"), value)
	for _, master := range masters {
		c.eventually(t, nil, "docker", "exec", master, "grep", "-q", "/secrets/default/"+secret, etcdDatabase)
		wantEqual(t, "the value in etcd on "+master, c.on(t, master, "grep -c "+value+" "+etcdDatabase+" || true"), "0")
	}
}

func (c *cluster) wantSafeDefaults(t *testing.T, master, worker string) {
	t.Helper()
	c.kubectl(t, "create", "secret", "generic", "fresh", "--from-literal", "word=swordfish")
	c.wantEncrypted(t, "fresh", "swordfish", master)
	wantEqual(t, "keys on the worker", c.on(t, worker, "grep -rl secretbox /etc/kubernetes /etc/slipway /var/lib/kubelet/*.* || true"), "")

	for _, path := range []string{"/readyz", "/livez", "/api/v1/namespaces/kube-public/configmaps/cluster-info"} {
		c.anonymously(t, master, path).expect(t, 0)
	}
	wantWords(t, c.anonymously(t, master, "/version").stderr, "logged in")
	wantWords(t, c.try(t, "kubectl", "get", "--raw", "/debug/pprof/cmdline").stderr, "NotFound")
	if got := c.try(t, "kubectl", "get", "--raw", "/api/v1/nodes/"+worker+"/proxy/debug/pprof/cmdline"); strings.Contains(got.stdout, "kubelet") {
		t.Errorf("kubelet serves profiles: %s", got.stdout)
	}
}

// wantKubeletVerified has a kubelet sign its own certificate, as any impostor could.
func (c *cluster) wantKubeletVerified(t *testing.T, worker string) {
	t.Helper()
	health := "/api/v1/nodes/" + worker + "/proxy/healthz"
	wantEqual(t, "kubelet's answer", c.kubectl(t, "get", "--raw", health), "ok")
	c.on(t, worker, "rm /var/lib/kubelet/pki/kubelet.crt /var/lib/kubelet/pki/kubelet.key && systemctl restart kubelet")
	c.eventually(t, []string{"x509"}, "sh", "-c", `! kubectl get --raw "$0" 2>&1`, health)
	c.wantProblem(t, processor.ProblemCertificate, worker, "serving certificate")
	c.apply(t)
	c.passOverName(t)
	c.eventually(t, []string{"ok"}, "kubectl", "get", "--raw", health)
}
