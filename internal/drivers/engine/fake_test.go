package engine

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/api/types/system"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error is %v, want one with %q", err, part)
		}
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o700))
}

// isolate keeps a test from the machine's own settings, and returns its DOCKER_CONFIG.
func isolate(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	for _, name := range strings.Fields(`DOCKER_HOST DOCKER_CONTEXT DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_CERT_PATH DOCKER_API_VERSION
		REGISTRY_AUTH_FILE HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy`) {
		t.Setenv(name, "")
	}
	return home
}

// fakeEngine answers the part of API 1.41 that this package uses.
type fakeEngine struct {
	mu sync.Mutex
	// images maps names to IDs.
	images map[string]string
	// archive is the body of the last load or build, and received its files.
	archive     []byte
	received    map[string][]byte
	buildQuery  url.Values
	buildOutput string
	exports     int
	// byManifest makes IDs as Docker's containerd store does. configs has each loaded image's, by ID.
	byManifest bool
	configs    map[string][]byte
}

func (f *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.Header().Set("Api-Version", "1.41")
	switch path := strings.TrimPrefix(r.URL.Path, "/v1.41"); path {
	case "/_ping":
	case "/info":
		_ = json.NewEncoder(w).Encode(system.Info{OSType: "linux", Architecture: "aarch64"})
	case "/images/load":
		f.receive(r.Body)
		var manifest tarball.Manifest
		_ = json.Unmarshal(f.received["manifest.json"], &manifest)
		for _, image := range manifest {
			id := "sha256:" + strings.TrimSuffix(image.Config, ".json")
			if f.byManifest {
				id = fmt.Sprintf("sha256:%x", sha256.Sum256(f.received["manifest.json"]))
				f.images[id] = id
			}
			f.images[image.RepoTags[0]], f.configs[id] = id, f.received[image.Config]
		}
	case "/images/get":
		f.exports++
		_, _ = w.Write(f.archive)
	case "/build":
		f.receive(r.Body)
		f.buildQuery = r.URL.Query()
		f.images[f.buildQuery.Get("t")] = "sha256:built"
		_, _ = io.WriteString(w, f.buildOutput)
	default:
		if id, ok := f.images[strings.TrimSuffix(strings.TrimPrefix(path, "/images/"), "/json")]; ok {
			var config v1.ConfigFile
			_ = json.Unmarshal(f.configs[id], &config)
			_ = json.NewEncoder(w).Encode(map[string]any{"Id": id, "Config": config.Config, "RootFS": map[string]any{"Layers": config.RootFS.DiffIDs}})
		} else {
			http.NotFound(w, r)
		}
	}
}

func (f *fakeEngine) receive(body io.Reader) {
	f.received = map[string][]byte{}
	f.archive, _ = io.ReadAll(body)
	for files := tar.NewReader(bytes.NewReader(f.archive)); ; {
		header, err := files.Next()
		if err != nil {
			return
		}
		var content bytes.Buffer
		_, _ = content.ReadFrom(files)
		f.received[header.Name] = content.Bytes()
	}
}

// socketHost returns an address that is short enough for a socket.
func socketHost(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "engine")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return "unix://" + filepath.Join(folder, "sock")
}

func startEngine(t *testing.T) (*fakeEngine, string) {
	t.Helper()
	fake, host := &fakeEngine{images: map[string]string{}, configs: map[string][]byte{}}, socketHost(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socketPath(host))
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: fake}}
	server.Start()
	t.Cleanup(server.Close)
	return fake, host
}

// noNetwork fails the test that sends it a request.
type noNetwork struct{ t *testing.T }

func (n noNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	n.t.Errorf("unexpected request to %s", r.URL)
	return nil, os.ErrPermission
}

// connected returns an Engine that can reach no registry.
func connected(t *testing.T) (*Engine, *fakeEngine) {
	t.Helper()
	isolate(t)
	fake, host := startEngine(t)
	t.Setenv("DOCKER_HOST", host)
	e, err := Connect(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = e.Close() })
	e.registries = noNetwork{t}
	return e, fake
}
