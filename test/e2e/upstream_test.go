//go:build e2e && full

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/image/testdata/mirror"
)

func TestApplyMakesTheBaseFromAMirrorOfUpstream(t *testing.T) {
	parts := mirror.Parts{runtime.GOARCH: os.Getenv("LAB_PARTS")}
	registry := nodeImageRegistry(t, "127.0.0.1")
	parts.Push(t, registry)

	var requests atomic.Int64
	files := http.FileServer(http.Dir(parts.Files(t)))
	routes := http.NewServeMux()
	routes.Handle("/", files)
	routes.Handle("/v2/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		routes.ServeHTTP(w, r)
	}))
	defer server.Close()

	env := append(mirror.Env(server.URL, server.URL), "SLIPWAY_HOME="+t.TempDir())
	c := newCluster(t, "upstream", oneMaster)
	c.shell = c.with(env...)

	wantWords(t, c.applyFails(t, 3, "--offline").Error.Message, "kubernetes:v1.34.3")
	wantEqual(t, "requests with --offline", requests.Load(), 0)

	wantReady(t, c.apply(t), 1)
	wantWords(t, c.get(t, "{.items[*].spec.containers[*].image}", "pods", "--namespace", "kube-system"),
		"registry.k8s.io/kube-apiserver:v1.34.3", "registry.k8s.io/kube-proxy:v1.34.3",
		"registry.k8s.io/etcd:3.6.5-0", "registry.k8s.io/coredns/coredns:v1.12.1")
	master := c.get(t, "{.items[0].metadata.name}", "nodes")
	wantWords(t, c.on(t, master, "cd /opt/slipway/bin && ./haproxy -v && ./nft --version"), "HAProxy", "nftables")
	wantWords(t, c.on(t, master, "helm version --short && /opt/slipway/bin/registry --version"), "v3.", "distribution")
	wantWords(t, c.get(t, "{..image}", "deployment", "slipway-storage", "--namespace", "kube-system"), "docker.io/rancher/local-path-provisioner:v0.0.37")
	c.kubectl(t, "rollout", "status", "deployment/slipway-storage", "--namespace", "kube-system", "--timeout", "2m")

	requests.Store(0)
	wantEqual(t, "changed by a second run", c.apply(t).Changed, false)
	wantEqual(t, "requests of a second run", requests.Load(), 0)
}
