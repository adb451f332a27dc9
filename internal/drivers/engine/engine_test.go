package engine

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// writeContext stores a context as the docker command does, and returns the folder for its TLS files.
func writeContext(t *testing.T, config, name, host string) string {
	t.Helper()
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	writeFile(t, filepath.Join(config, "contexts", "meta", id, "meta.json"),
		fmt.Sprintf(`{"Name":%q,"Metadata":{},"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":false}}}`, name, host))
	return filepath.Join(config, "contexts", "tls", id, "docker")
}

func wantHost(t *testing.T, usual []string, want string) {
	t.Helper()
	e, err := connect(t.Context(), usual)
	must(t, err)
	if e.Host != want || e.Arch() != "arm64" || e.ClientVersion() != "1.41" {
		t.Errorf("reached %s (%s, API %s), want %s", e.Host, e.Arch(), e.ClientVersion(), want)
	}
	must(t, e.Close())
}

func TestEachSettingWinsOverThoseBefore(t *testing.T) {
	config := isolate(t)
	var hosts [4]string
	for i := range hosts {
		_, hosts[i] = startEngine(t)
	}
	stale := socketHost(t)
	writeFile(t, socketPath(stale), "")
	usual := []string{socketHost(t), stale, hosts[0]}
	wantHost(t, usual, hosts[0])

	writeContext(t, config, "current", hosts[1])
	writeFile(t, filepath.Join(config, "config.json"), "\ufeff"+`{"currentContext": "current"}`)
	wantHost(t, usual, hosts[1])

	t.Setenv("DOCKER_CONTEXT", "default")
	wantHost(t, usual, hosts[0])
	writeContext(t, config, "chosen", hosts[2])
	t.Setenv("DOCKER_CONTEXT", "chosen")
	wantHost(t, usual, hosts[2])

	t.Setenv("DOCKER_HOST", hosts[3])
	wantHost(t, usual, hosts[3])
}

func TestTLS(t *testing.T) {
	config := isolate(t)
	server := httptest.NewUnstartedServer(&fakeEngine{})
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	host, usual := "tcp://"+server.Listener.Addr().String(), []string{socketHost(t)}

	folder := writeContext(t, config, "remote", host)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	writeFile(t, filepath.Join(folder, "cert.pem"), cert)
	writeFile(t, filepath.Join(folder, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	t.Setenv("DOCKER_CONTEXT", "remote")
	_, err = connect(t.Context(), usual)
	wantError(t, err, "x509")
	writeFile(t, filepath.Join(folder, "ca.pem"), cert)
	wantHost(t, usual, host)

	t.Setenv("DOCKER_HOST", host)
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	_, err = connect(t.Context(), usual)
	wantError(t, err, "ca.pem: no such file", "DOCKER_CERT_PATH")
	t.Setenv("DOCKER_CERT_PATH", folder)
	wantHost(t, usual, host)
}

func TestNoEngine(t *testing.T) {
	missing, stale := socketHost(t), socketHost(t)
	writeFile(t, socketPath(stale), "")
	tests := []struct {
		name, usual, variable, value, config string
		absent                               bool
		want                                 string
	}{
		{name: "nothing at all", usual: missing, absent: true, want: "install and start Docker"},
		{name: "a stopped engine", usual: stale, want: stale},
		{name: "a wrong DOCKER_HOST", usual: stale, variable: "DOCKER_HOST", value: missing, want: missing + " (from DOCKER_HOST): there is no such socket"},
		{name: "a wrong scheme", usual: missing, variable: "DOCKER_HOST", value: "ftp://127.0.0.1", want: "must start with unix://"},
		{name: "ssh fails", usual: missing, variable: "DOCKER_HOST", value: "ssh://ops@127.0.0.1", want: "(from DOCKER_HOST)"},
		{name: "a password", usual: missing, variable: "DOCKER_HOST", value: "ssh://ops:s3cret@127.0.0.1", want: "ops:xxxxx@"},
		{name: "an unknown context", usual: missing, variable: "DOCKER_CONTEXT", value: "gone", want: `"gone": it does not exist`},
		{name: "a damaged config.json", usual: missing, config: "{", want: "config.json"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			config := isolate(t)
			writeFile(t, filepath.Join(config, "config.json"), tt.config)
			t.Setenv("PATH", config) // which has no ssh
			if tt.variable != "" {
				t.Setenv(tt.variable, tt.value)
			}
			_, err := connect(t.Context(), []string{tt.usual})
			wantError(t, err, tt.want)
			if !errors.Is(err, ErrUnavailable) || errors.Is(err, ErrAbsent) != tt.absent || strings.Count(err.Error(), "\n") != 1 {
				t.Errorf("error is %q; absent: %t", err, errors.Is(err, ErrAbsent))
			}
		})
	}
}

func TestAnInterruptionIsNotAMissingEngine(t *testing.T) {
	isolate(t)
	_, host := startEngine(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := connect(ctx, []string{host}); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
		t.Errorf("error is %v", err)
	}
}

func TestCompleteHost(t *testing.T) {
	for host, want := range map[string]string{
		"engine.example":          "tcp://engine.example:2376",
		" engine.example:99 ":     "tcp://engine.example:99",
		"tcp://":                  "tcp://localhost:2376",
		"tcp://[2001:db8::1]/api": "tcp://[2001:db8::1]:2376/api",
		"/a b/sock":               "unix:///a b/sock",
		"ssh://ops@host.example":  "ssh://ops@host.example",
	} {
		if got := completeHost(host, true); got != want {
			t.Errorf("%q became %q, want %q", host, got, want)
		}
	}
}

func TestProxyEnv(t *testing.T) {
	for name, tt := range map[string]struct{ env, want string }{
		"no proxy":   {"NO_PROXY=a", ""},
		"one case":   {"https_proxy=p", "HTTPS_PROXY=p https_proxy=p NO_PROXY=node,b no_proxy=node,b"},
		"both cases": {"HTTP_PROXY=P http_proxy=p NO_PROXY=a,,b no_proxy=c,a", "HTTP_PROXY=P http_proxy=p NO_PROXY=a,b,c,node no_proxy=a,b,c,node"},
		"all exempt": {"HTTP_PROXY=p no_proxy=*", "HTTP_PROXY=p http_proxy=p NO_PROXY=* no_proxy=*"},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			for variable := range strings.FieldsSeq(tt.env) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			if diff := cmp.Diff(tt.want, strings.Join(ProxyEnv("node", "", "b"), " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}
