package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want %q in it", err, part)
		}
	}
}

func start() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }

func after(d time.Duration) func() time.Time { return func() time.Time { return start().Add(d) } }

func master() Master {
	return Master{
		ClusterName: "demo", NodeName: "m1", Address: netip.MustParseAddr("192.0.2.10"), Endpoint: "api.test:443",
		APIServerSANs: []string{"127.0.0.1", "*.apps.test"}, EtcdServerSANs: []string{"etcd.test"}, EtcdPeerSANs: []string{"2001:db8::1"},
		ServiceSubnet: netip.MustParsePrefix("10.96.0.0/22"), DNSDomain: "cluster.local",
	}
}

func certOf(data []byte) *x509.Certificate { return must(certutil.ParseCertsPEM(data))[0] }

func poolOf(data []byte) *x509.CertPool { return must(certutil.NewPoolFromBytes(data)) }

func TestLayout(t *testing.T) {
	a := must(NewAuthority(Options{}))
	files := must(a.IssueMaster(master(), nil))
	equal(t, "paths", slices.Sorted(maps.Keys(files)), slices.Sorted(slices.Values(MasterPaths())))
	maps.Copy(files, a.Files())

	got := map[string]string{}
	for path, data := range files {
		if private := bytes.Contains(data, []byte("PRIVATE KEY")) || bytes.Contains(data, []byte("client-key-data")); private && Mode(path) != 0o600 {
			t.Errorf("%s holds a key and has mode %v", path, Mode(path))
		}
		server := ""
		if strings.HasSuffix(path, ".conf") {
			config := must(clientcmd.RESTConfigFromKubeConfig(data))
			data, server = config.CertData, " at "+config.Host
		} else if !strings.HasSuffix(path, ".crt") {
			continue
		}
		c := certOf(data)
		got[path] = fmt.Sprintf("%s by %s %v %v %v%s", c.Subject, c.Issuer.CommonName, c.ExtKeyUsage, c.DNSNames, c.IPAddresses, server)
	}
	const client = " by kubernetes [clientAuth] [] []"
	equal(t, "certificates", got, map[string]string{
		"pki/ca.crt":             "CN=kubernetes by kubernetes [] [kubernetes] []",
		"pki/front-proxy-ca.crt": "CN=front-proxy-ca by front-proxy-ca [] [front-proxy-ca] []",
		"pki/etcd/ca.crt":        "CN=etcd-ca by etcd-ca [] [etcd-ca] []",
		"pki/apiserver.crt": "CN=kube-apiserver by kubernetes [serverAuth] [*.apps.test api.test kubernetes kubernetes.default " +
			"kubernetes.default.svc kubernetes.default.svc.cluster.local m1] [10.96.0.1 127.0.0.1 192.0.2.10]",
		"pki/apiserver-kubelet-client.crt": "CN=kube-apiserver-kubelet-client,O=kubeadm:cluster-admins" + client,
		"pki/apiserver-etcd-client.crt":    "CN=kube-apiserver-etcd-client by etcd-ca [clientAuth] [] []",
		"pki/front-proxy-client.crt":       "CN=front-proxy-client by front-proxy-ca [clientAuth] [] []",
		"pki/etcd/server.crt":              "CN=m1 by etcd-ca [serverAuth clientAuth] [etcd.test localhost m1] [127.0.0.1 192.0.2.10 ::1]",
		"pki/etcd/peer.crt":                "CN=m1 by etcd-ca [serverAuth clientAuth] [localhost m1] [127.0.0.1 192.0.2.10 2001:db8::1 ::1]",
		"pki/etcd/healthcheck-client.crt":  "CN=kube-etcd-healthcheck-client by etcd-ca [clientAuth] [] []",
		"admin.conf":                       "CN=kubernetes-admin,O=kubeadm:cluster-admins" + client + " at https://api.test:443",
		"super-admin.conf":                 "CN=kubernetes-super-admin,O=system:masters" + client + " at https://api.test:443",
		"controller-manager.conf":          "CN=system:kube-controller-manager" + client + " at https://192.0.2.10:6443",
		"scheduler.conf":                   "CN=system:kube-scheduler" + client + " at https://192.0.2.10:6443",
		"kubelet.conf":                     "CN=system:node:m1,O=system:nodes" + client + " at https://192.0.2.10:6443",
	})
}

// serve starts a TLS server on loopback that answers with the caller's verified name or its token.
func serve(t *testing.T, files Files, name, clientCA string) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := r.Header.Get("Authorization")
		if len(r.TLS.VerifiedChains) > 0 {
			who = r.TLS.VerifiedChains[0][0].Subject.String()
		}
		_, _ = io.WriteString(w, who)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(files[name+".crt"], files[name+".key"]))},
		ClientCAs:    poolOf(files[clientCA]),
		ClientAuth:   tls.VerifyClientCertIfGiven,
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func whoAmI(t *testing.T, url string, config *rest.Config) (string, error) {
	t.Helper()
	response, err := must(rest.HTTPClientFor(config)).Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestHandshakes(t *testing.T) {
	a := must(NewAuthority(Options{}))
	files := must(a.IssueMaster(master(), nil))
	maps.Copy(files, a.Files())
	apiServer, etcd := serve(t, files, "pki/apiserver", "pki/ca.crt"), serve(t, files, "pki/etcd/server", "pki/etcd/ca.crt")
	pair := func(ca, cert, key []byte) *rest.Config {
		return &rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: ca, CertData: cert, KeyData: key}}
	}

	admin := must(clientcmd.RESTConfigFromKubeConfig(files["admin.conf"]))
	for _, name := range []string{"api.test", "m1", "10.96.0.1", "192.0.2.10", "shop.apps.test"} {
		admin.ServerName = name
		equal(t, name, must(whoAmI(t, apiServer, admin)), "CN=kubernetes-admin,O=kubeadm:cluster-admins")
	}
	admin.ServerName = "other.test"
	_, err := whoAmI(t, apiServer, admin)
	wantError(t, err, "not other.test")

	cert, key, err := a.Client("slipway", []string{"system:masters"}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "client", must(whoAmI(t, apiServer, pair(a.CACert(), cert, key))), "CN=slipway,O=system:masters")
	if who, _ := whoAmI(t, etcd, pair(files["pki/etcd/ca.crt"], cert, key)); who != "" {
		t.Errorf("etcd accepted %s from the cluster CA", who)
	}
	for name, want := range map[string]string{"pki/apiserver-etcd-client": "CN=kube-apiserver-etcd-client", "pki/etcd/peer": "CN=m1"} {
		equal(t, name, must(whoAmI(t, etcd, pair(files["pki/etcd/ca.crt"], files[name+".crt"], files[name+".key"]))), want)
	}

	discover := func(ca []byte) (string, error) {
		config := must(clientcmd.RESTConfigFromKubeConfig(must(DiscoveryKubeconfig(apiServer, ca, "abcdef.0123456789abcdef"))))
		return whoAmI(t, config.Host, config)
	}
	equal(t, "discovery", must(discover(a.CACert())), "Bearer abcdef.0123456789abcdef")
	_, err = discover(must(NewAuthority(Options{})).CACert())
	wantError(t, err, "unknown authority")
}

func TestOnlyStaleFilesAreIssued(t *testing.T) {
	a := must(NewAuthority(Options{Now: start}))
	good := must(a.IssueMaster(master(), nil))
	foreign := must(must(NewAuthority(Options{Now: start})).IssueMaster(master(), nil))
	pairs := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, "pki/"+name+".crt", "pki/"+name+".key")
		}
		return paths
	}
	const rotated = `{current-context: c, contexts: [{name: c, context: {cluster: k, user: u}}],
clusters: [{name: k, cluster: {server: "https://192.0.2.10:6443"}}],
users: [{name: u, user: {client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem}}]}`

	tests := []struct {
		name   string
		change func(*Master, Files)
		want   []string
	}{
		{"nothing", func(*Master, Files) {}, nil},
		{"names respelt", func(m *Master, _ Files) {
			m.APIServerSANs, m.EtcdPeerSANs = []string{"*.APPS.test", "::ffff:127.0.0.1", "m1"}, []string{"2001:DB8:0::1"}
		}, nil},
		{"validity and algorithm", func(m *Master, _ Files) { m.Validity, m.Algorithm = time.Hour, ECDSAP384 }, nil},
		{"absent key", func(_ *Master, f Files) { delete(f, "pki/etcd/peer.key") }, pairs("etcd/peer")},
		{"cut short", func(_ *Master, f Files) {
			f["pki/apiserver.crt"], f["admin.conf"] = f["pki/apiserver.crt"][:200], f["admin.conf"][:200]
		}, append(pairs("apiserver"), "admin.conf")},
		{"another key", func(_ *Master, f Files) { f["pki/apiserver.key"] = f["pki/etcd/peer.key"] }, pairs("apiserver")},
		{"another CA", func(_ *Master, f Files) { maps.Copy(f, foreign) }, MasterPaths()},
		{"another user", func(_ *Master, f Files) { f["admin.conf"] = f["super-admin.conf"] }, []string{"admin.conf"}},
		{"name added", func(m *Master, _ Files) { m.EtcdServerSANs = append(m.EtcdServerSANs, "new.test") }, pairs("etcd/server")},
		{"name removed", func(m *Master, _ Files) { m.APIServerSANs = nil }, pairs("apiserver")},
		{"group dropped", func(m *Master, _ Files) { m.KubeletClientBoundByName = true }, pairs("apiserver-kubelet-client")},
		{"endpoint's port", func(m *Master, _ Files) { m.Endpoint = "api.test:6443" }, []string{"admin.conf", "super-admin.conf"}},
		{"address", func(m *Master, _ Files) { m.Address = netip.MustParseAddr("2001:db8::10") },
			append(pairs("apiserver", "etcd/peer", "etcd/server"), "controller-manager.conf", "kubelet.conf", "scheduler.conf")},
		{"second family", func(m *Master, _ Files) { m.OtherAddresses = []netip.Addr{netip.MustParseAddr("2001:db8::10")} },
			pairs("apiserver", "etcd/peer", "etcd/server")},
		{"rotated kubelet elsewhere", func(_ *Master, f Files) {
			f["kubelet.conf"] = []byte(strings.Replace(rotated, "192.0.2.10", "api.test", 1))
		}, []string{"kubelet.conf"}},
		{"rotated kubelet", func(_ *Master, f Files) { f["kubelet.conf"], f["scheduler.conf"] = []byte(rotated), []byte(rotated) }, []string{"scheduler.conf"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			spec, files := master(), maps.Clone(good)
			tt.change(&spec, files)
			slices.Sort(tt.want)
			equal(t, "stale", a.StaleMaster(spec, files), tt.want)
			issued := must(a.IssueMaster(spec, files))
			equal(t, "issued", slices.Sorted(maps.Keys(issued)), tt.want)
			const own = "kubelet-client-current.pem"
			wasRotated := bytes.Contains(files["kubelet.conf"], []byte(own))
			maps.Copy(files, issued)
			equal(t, "rotated afterwards", bytes.Contains(files["kubelet.conf"], []byte(own)), wasRotated)
			equal(t, "stale afterwards", a.StaleMaster(spec, files), nil)
		})
	}
	equal(t, "just before expiry", len(a.WithClock(after(DefaultValidity-time.Second)).StaleMaster(master(), good)), 0)
	equal(t, "expired", len(a.WithClock(after(DefaultValidity)).StaleMaster(master(), good)), len(MasterPaths()))
}

func TestLifetimes(t *testing.T) {
	tests := []struct {
		leaf, ca        time.Duration
		leafEnd, caEnds time.Time
	}{
		{0, 0, start().Add(5 * year), start().Add(10 * year)},
		{year, 0, start().Add(year), start().Add(10 * year)},
		{200 * year, 0, start().Add(200 * year), start().Add(200 * year).Add(200 * year)},
		{5 * year, 2 * year, start().Add(2 * year), start().Add(2 * year)},
	}
	for _, tt := range tests {
		a := must(NewAuthority(Options{LeafValidity: tt.leaf, CAValidity: tt.ca, Now: start}))
		spec := master()
		spec.Validity = tt.leaf
		leaf := certOf(must(a.IssueMaster(spec, nil))["pki/apiserver.crt"])
		equal(t, "the leaf's end", leaf.NotAfter, tt.leafEnd)
		equal(t, "the CA's end", certOf(a.CACert()).NotAfter, tt.caEnds)
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: poolOf(a.CACert()), CurrentTime: start().Add(-59 * time.Minute)}); err != nil {
			t.Errorf("on a node whose clock is behind: %v", err)
		}
	}

	a := must(NewAuthority(Options{Now: start}))
	_, err := a.WithClock(after(11*year)).IssueMaster(master(), nil)
	wantError(t, err, "pki/ca.crt expired")
	_, _, err = a.WithClock(after(-year)).Client("slipway", nil, time.Hour)
	wantError(t, err, "not valid before", "clock")
}

func TestAlgorithms(t *testing.T) {
	describe := func(keyPEM []byte) string {
		switch key := must(keyutil.ParsePrivateKeyPEM(keyPEM)).(type) {
		case *rsa.PrivateKey:
			return fmt.Sprint("RSA-", key.N.BitLen())
		case *ecdsa.PrivateKey:
			return fmt.Sprint("ECDSA-P", key.Params().BitSize)
		}
		return "unknown"
	}
	for _, algorithm := range []Algorithm{ECDSAP256, ECDSAP384, RSA2048} {
		a := must(NewAuthority(Options{Algorithm: algorithm}))
		spec := master()
		spec.Algorithm = algorithm
		files := must(a.IssueMaster(spec, nil))
		equal(t, "stale", a.StaleMaster(spec, files), nil)
		maps.Copy(files, a.Files())
		for path, data := range files {
			if strings.HasSuffix(path, ".key") {
				equal(t, path, describe(data), string(algorithm))
			}
		}
	}
}

func TestLoadAuthority(t *testing.T) {
	a, other := must(NewAuthority(Options{})), must(NewAuthority(Options{}))
	leaves := must(a.IssueMaster(master(), nil))

	files := a.Files()
	files["pki/ca.crt"] = append(files["pki/ca.crt"], other.CACert()...)
	loaded := must(LoadAuthority(files))
	equal(t, "files with a bundle", loaded.Files(), files)
	equal(t, "fingerprint", loaded.Fingerprint(), a.Fingerprint())
	equal(t, "stale", loaded.StaleMaster(master(), leaves), nil)
	if a.Fingerprint() == other.Fingerprint() {
		t.Error("two authorities share a fingerprint")
	}

	files = a.Files()
	files["pki/ca.key"], files["pki/sa.pub"] = other.Files()["pki/ca.key"], other.Files()["pki/sa.pub"]
	files["pki/etcd/ca.crt"] = []byte("oops")
	delete(files, "pki/etcd/ca.key")
	files["pki/front-proxy-ca.crt"] = leaves["pki/apiserver.crt"]
	_, err := LoadAuthority(files)
	wantError(t, err, "pki/ca.key is not the key of pki/ca.crt", "pki/sa.key is not the key of pki/sa.pub",
		"pki/etcd/ca.crt is damaged", "pki/etcd/ca.key is missing", "pki/front-proxy-ca.crt is not a CA")

	_, err = LoadAuthority(nil)
	wantError(t, err, AuthorityPaths()...)
}

func TestBadInput(t *testing.T) {
	a := must(NewAuthority(Options{}))
	for want, change := range map[string]func(*Master){
		"host:port":      func(m *Master) { m.Endpoint = "api.test" },
		"node name":      func(m *Master) { m.NodeName = "" },
		"no address":     func(m *Master) { m.Address = netip.Addr{} },
		"service subnet": func(m *Master) { m.ServiceSubnet = netip.Prefix{} },
		"name is empty":  func(m *Master) { m.EtcdPeerSANs = []string{""} },
		"positive":       func(m *Master) { m.Validity = -time.Hour },
		`"DSA"`:          func(m *Master) { m.Algorithm = "DSA" },
	} {
		spec := master()
		change(&spec)
		_, err := a.IssueMaster(spec, nil)
		wantError(t, err, want)
	}
	_, err := DiscoveryKubeconfig("http://api.test", a.CACert(), "t")
	wantError(t, err, "https")
	_, err = DiscoveryKubeconfig("api.test:6443", nil, "t")
	wantError(t, err, "CA certificate")
	_, err = DiscoveryKubeconfig("api.test:6443", a.CACert(), "")
	wantError(t, err, "token")
}
