//go:build e2e && full

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	kubeletCert = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	// backdatedLife is the lifetime of the certificates that expire makes.
	backdatedLife = 400 * 24 * time.Hour
)

func TestCerts(t *testing.T) {
	c := newCluster(t, "certs", "\n  api: {storeAdminConf: true}"+masterAndWorker)
	master, worker := c.node("master-1"), c.node("node-1")
	c.applyAfterKill(t, atStartOfInit)
	c.must(t, "slipway", "load-image", "--cluster", c.name, busyboxFile(t))
	c.runPod(t, "client", worker, 0)
	c.runPod(t, "server", worker, 0)
	c.wantReaches(t, "client", "server")
	renew := []string{"slipway", "certs", "renew", "--cluster", c.name, "-o", "json"}

	t.Run("a renewal that was killed is finished with no restart of the API", func(t *testing.T) {
		before := c.certs(t, 0)
		wantEqual(t, "the number of certificates", len(before), 21)
		pids := func(programs string) string { return c.on(t, master, "pidof "+programs) }
		serving, scheduler := pids("etcd kube-apiserver"), pids("kube-scheduler")

		wantWords(t, c.try(t, append(renew, "--san", "https://api.test")...).stderr, "--san", "no scheme")
		renew := append(renew, "--san", "API.test", "--san", "192.0.2.7")
		c.signalAt(t, os.Kill, []string{"have the API server use"}, renew...)
		wantWords(t, c.try(t, "slipway", "certs", "--cluster", c.name).stderr, "restart is still pending")
		c.on(t, master, "systemctl stop kubelet")
		for i, cert := range decode[processor.CertsResult](t, c.must(t, renew...)).Certificates {
			wantEqual(t, cert.Path+" is renewed", cert.Expires.After(before[i].Expires), !cert.CA && cert.Path != kubeletCert)
		}
		wantEqual(t, "etcd and the API server", pids("etcd kube-apiserver"), serving)
		wantEqual(t, "the scheduler is the old one", pids("kube-scheduler") == scheduler, false)
		wantEqual(t, "warnings", c.try(t, "slipway", "certs", "--cluster", c.name).stderr, "")
		wantWords(t, c.get(t, "{.data.ClusterConfiguration}", "configmap", "kubeadm-config", "--namespace", "kube-system"), "- api.test", "- 192.0.2.7", "- localhost")
	})

	t.Run("a cluster whose certificates have all expired comes back", func(t *testing.T) {
		c.expire(t, master)
		c.must(t, "docker", "restart", "--time", "0", master, worker)
		for _, node := range []string{master, worker} {
			c.eventually(t, nil, "docker", "exec", node, "systemctl", "is-active", "containerd")
		}
		for _, cert := range c.certs(t, 1) {
			wantEqual(t, cert.Path+" has expired", cert.Status == processor.CertExpired, !cert.CA)
		}
		wantEqual(t, "kubectl's exit code", c.try(t, "kubectl", "get", "nodes", "--request-timeout", "1s").code, 1)

		for _, cert := range decode[processor.CertsResult](t, c.must(t, renew...)).Certificates {
			// A node has no say in its kubelet's serving certificate.
			if days := time.Until(cert.Expires).Round(24 * time.Hour); !cert.CA && path.Base(cert.Path) != "kubelet.crt" {
				wantEqual(t, "the life of "+cert.Path, days, backdatedLife)
			}
		}
		c.runPod(t, "after", worker, 0)
		c.eventually(t, []string{"has started"}, "kubectl", "logs", "after")
		wantEqual(t, "secrets on the worker", c.on(t, worker, "find /etc/kubernetes /root -name '*.key' -o -name '*admin.conf' -o -name config"), "")
		c.on(t, worker, "test -L "+kubeletCert)
	})

	t.Run("copies of admin.conf follow, and apply keeps the names", func(t *testing.T) {
		admin := c.on(t, master, "cat /etc/kubernetes/admin.conf") + "\n"
		wantEqual(t, "root's kubeconfig is admin.conf", c.on(t, master, "cat /root/.kube/config")+"\n" == admin, true)
		stored := c.get(t, `{.data.admin\.conf}`, "secret", "admin-conf", "--namespace", "kube-system")
		wantEqual(t, "the Secret is admin.conf", stored == base64.StdEncoding.EncodeToString([]byte(admin)), true)
		applied := c.try(t, c.applyArgs()...)
		if decode[processor.Result](t, applied.expect(t, 0)).Changed {
			t.Errorf("apply changed something:\n%s", applied.stderr)
		}
		for _, name := range []string{"api.test", "192.0.2.7"} {
			c.kubectl(t, "--tls-server-name", name, "get", "nodes")
		}
	})
}

func (c *cluster) certs(t *testing.T, code int) []processor.Certificate {
	t.Helper()
	return decode[processor.CertsResult](t, c.try(t, "slipway", "certs", "--cluster", c.name, "-o", "json").expect(t, code)).Certificates
}

// expire has the CAs sign every leaf again, the user's too, with dates in the past.
func (c *cluster) expire(t *testing.T, master string) {
	t.Helper()
	var cas []tls.Certificate
	for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		both := []byte(c.on(t, master, "cd /etc/kubernetes/pki; cat "+name+".crt "+name+".key"))
		ca, err := tls.X509KeyPair(both, both)
		if err != nil {
			t.Fatal(err)
		}
		cas = append(cas, ca)
	}
	inPEM := func(text string) string {
		block, rest := pem.Decode([]byte(text))
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		ca := cas[slices.IndexFunc(cas, func(ca tls.Certificate) bool { return cert.CheckSignatureFrom(ca.Leaf) == nil })]
		cert.NotAfter = time.Now().Add(-24 * time.Hour)
		cert.NotBefore = cert.NotAfter.Add(-backdatedLife)
		if block.Bytes, err = x509.CreateCertificate(rand.Reader, cert, ca.Leaf, cert.PublicKey, ca.PrivateKey); err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(block)) + string(rest)
	}
	inKubeconfig := func(text string) string {
		encoded := regexp.MustCompile(`client-certificate-data: (\S+)`).FindStringSubmatch(text)[1]
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Replace(text, encoded, base64.StdEncoding.EncodeToString([]byte(inPEM(string(decoded)))), 1)
	}
	for _, cert := range c.certs(t, 0) {
		if cert.CA {
			continue
		}
		backdate := inKubeconfig
		if extension := path.Ext(cert.Path); extension == ".crt" || extension == ".pem" {
			backdate = inPEM
		}
		content := backdate(c.must(t, "docker", "exec", cert.Node, "cat", cert.Path) + "\n")
		c.feed(t, content, "docker", "exec", "--interactive", cert.Node, "tee", cert.Path).expect(t, 0)
	}
	writeFile(t, c.kubeconfig, inKubeconfig(readFile(t, c.kubeconfig)))
}
