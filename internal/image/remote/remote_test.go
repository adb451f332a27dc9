package remote

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/sample"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// server is a registry in memory.
type server struct {
	host  string
	inner http.Handler

	mu       sync.Mutex
	requests []string
	// intercept reports whether it has answered.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func startServer(t *testing.T) *server {
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	for _, variable := range []string{"REGISTRY_AUTH_FILE", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(variable, "")
	}
	s := &server{inner: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	s.host = listening.Listener.Addr().String()
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.Method+" "+r.URL.Path)
	if s.intercept == nil || !s.intercept(w, r) {
		s.inner.ServeHTTP(w, r)
	}
}

func (s *server) setIntercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// moved counts the blobs that were sent or fetched since it was last called.
func (s *server) moved() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if strings.HasPrefix(request, "PATCH") || strings.HasPrefix(request, "GET") && strings.Contains(request, "/blobs/") {
			count++
		}
	}
	s.requests = nil
	return count
}

type pushable interface {
	ggcrremote.Taggable
	Digest() (v1.Hash, error)
}

func (s *server) put(t *testing.T, repoAndTag string, content pushable) string {
	ref, err := name.ParseReference(s.host + "/" + repoAndTag)
	sample.Must(t, err)
	sample.Must(t, ggcrremote.Push(ref, content))
	digest, err := content.Digest()
	sample.Must(t, err)
	return digest.String()
}

func quickClient(t *testing.T, opts Options) *Client {
	c, err := New(opts)
	sample.Must(t, err)
	c.pause = time.Millisecond
	return c
}

func mustPull(t *testing.T, c *Client, store sample.Store, name string, archs ...string) image.Summary {
	t.Helper()
	summary, err := c.Pull(t.Context(), store.Store, name, archs, nil)
	sample.Must(t, err)
	return summary
}

func pullError(t *testing.T, c *Client, name string, archs ...string) error {
	store := sample.NewStore(t)
	_, err := c.Pull(t.Context(), store.Store, name, archs, nil)
	if images, _ := store.List(); err != nil && len(images) > 0 {
		t.Errorf("%v left %+v", err, images)
	}
	return err
}

func wantSame[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestDigestsSurvivePullAndPush(t *testing.T) {
	s, c := startServer(t), quickClient(t, Options{})
	for tag, content := range map[string]pushable{
		"single": sample.Foreign(t, "linux", "arm64", "arch=arm64"), "attested": sample.Attested(t, "linux/amd64", "linux/arm64"),
	} {
		store, digest := sample.NewStore(t), s.put(t, "shop:"+tag, content)
		pulled := mustPull(t, c, store, s.host+"/shop:"+tag+"@"+digest)
		wantSame(t, "pulled", fmt.Sprint(pulled.Name, pulled.Digest, pulled.Type), fmt.Sprint(s.host+"/shop:"+tag, digest, image.TypeApplication))
		store.WantFiles(t, pulled.Name, "arm64", "arch=arm64")

		other := startServer(t)
		_, err := c.Push(t.Context(), store.Store, pulled.Name, other.host+"/copy:1", nil)
		sample.Must(t, err)
		wantSame(t, "the copy", mustPull(t, c, sample.NewStore(t), other.host+"/copy:1").Digest, digest)
	}
}

func TestOnlyMissingBlobsMove(t *testing.T) {
	s, c, from, to := startServer(t), quickClient(t, Options{}), sample.NewStore(t), sample.NewStore(t)
	name := s.host + "/shop:1"
	for _, step := range []struct {
		file  string
		blobs int
	}{{"f=1", 3}, {"f=1", 0}, {"f=2", 2}} {
		made := from.Put(t, "shop:1", []string{"amd64"}, step.file)
		var left int64 = -1
		_, err := c.Push(t.Context(), from.Store, "shop:1", name, func(_ string, done, total int64) { left = total - done })
		sample.Must(t, err)
		wantSame(t, "blobs sent", s.moved(), step.blobs)
		wantSame(t, "bytes left at the last report", left, 0)
		wantSame(t, "digest", mustPull(t, c, to, name).Digest, made.Digest)
		wantSame(t, "blobs fetched", s.moved(), step.blobs)
	}
	to.Damage(t, name, "amd64")
	_, err := c.Push(t.Context(), to.Store, name, startServer(t).host+"/shop:1", nil)
	sample.WantError(t, err, "damaged")
	mustPull(t, c, to, name)
	wantSame(t, "blobs fetched to repair one", s.moved(), 1)
	to.WantFiles(t, name, "amd64", "arch=amd64 f=2")
}

func TestPlatformsAddUp(t *testing.T) {
	s, c, store := startServer(t), quickClient(t, Options{}), sample.NewStore(t)
	name := s.host + "/shop:1"
	digest := s.put(t, "shop:1", sample.Attested(t, "linux/amd64", "linux/arm64"))
	s.moved()
	wantSame(t, "platforms", fmt.Sprint(mustPull(t, c, store, name, "arm64").Platforms), "[linux/arm64]")
	wantSame(t, "blobs of an image and its attestation", s.moved(), 4)
	wantSame(t, "digest with both", mustPull(t, c, store, name, "amd64").Digest, digest)

	s.put(t, "shop:1", sample.Attested(t, "linux/amd64", "windows/arm64"))
	wantSame(t, "platforms", fmt.Sprint(mustPull(t, c, store, name).Platforms), "[linux/amd64]")
	sample.WantError(t, pullError(t, c, name, "arm64"), "only for linux/amd64, windows/arm64")
	s.put(t, "shop:1", sample.Foreign(t, "linux", "amd64"))
	sample.WantError(t, pullError(t, c, name, "arm64"), "nothing for linux/arm64")
}

func TestWrongContentIsRefusedAndBusyIsRetried(t *testing.T) {
	s, c, store := startServer(t), quickClient(t, Options{}), sample.NewStore(t)
	name := s.host + "/shop:1"
	store.Put(t, name, []string{"amd64"})
	seen := map[string]bool{}
	s.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		key := r.Method + r.URL.Path
		if seen[key] || r.Method == http.MethodPatch || r.Method == http.MethodPut && strings.Contains(key, "uploads") {
			return false
		}
		seen[key] = true
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	_, err := c.Push(t.Context(), store.Store, name, name, nil)
	sample.Must(t, err)
	sample.Must(t, pullError(t, c, name))

	s.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/blobs/") {
			_, _ = w.Write(make([]byte, 4096))
		}
		return strings.Contains(r.URL.Path, "/blobs/")
	})
	sample.WantError(t, pullError(t, c, name), "wrong checksum")
	if err := pullError(t, c, s.host+"/shop:2"); !errors.Is(err, image.ErrNotFound) {
		t.Errorf("an absent tag: %v", err)
	}
}

func TestLogins(t *testing.T) {
	s := startServer(t)
	name := s.host + "/shop:1"
	s.put(t, "shop:1", sample.Foreign(t, "linux", "amd64"))
	s.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "right" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	sample.WantError(t, pullError(t, quickClient(t, Options{}), name), "docker login "+s.host)

	config := fmt.Appendf(nil, `{"auths": {%q: {"username": "ann", "password": "right"}}}`, s.host)
	sample.Must(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), config, 0o600))
	sample.Must(t, pullError(t, quickClient(t, Options{}), name))

	file := &clusterfile.Clusterfile{}
	file.Spec.Registries = []clusterfile.Registry{{Host: s.host, Username: "bob", PasswordEnv: "SHOP_PASSWORD"}}
	t.Setenv("SHOP_PASSWORD", "wrong")
	c, err := ForClusterfile(file)
	sample.Must(t, err)
	sample.WantError(t, pullError(t, c, name), "bob", "in the Clusterfile")
	wantSame(t, "the file's password", file.Spec.Registries[0].Password, "")
}

func TestAMissingCredentialHelperMattersOnlyWhenAccessIsDenied(t *testing.T) {
	s := startServer(t)
	s.put(t, "shop:1", sample.Foreign(t, "linux", "amd64"))
	sample.Must(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(`{"credsStore": "uninstalled"}`), 0o600))
	sample.Must(t, pullError(t, quickClient(t, Options{}), s.host+"/shop:1"))
	s.setIntercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	sample.WantError(t, pullError(t, quickClient(t, Options{}), s.host+"/shop:1"), "denies access", "docker-credential-uninstalled")
}

// plainOnly answers for any host, without a network, as a server that has no TLS does.
type plainOnly struct{ *server }

func (p plainOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" {
		return nil, http.ErrSchemeMismatch
	}
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func TestPlainHTTPMustBeAskedFor(t *testing.T) {
	s := startServer(t)
	s.put(t, "shop:1", sample.Foreign(t, "linux", "amd64"))
	for _, host := range []string{"10.1.2.3:5000", "registry.invalid"} {
		s.moved()
		strict, allowed := quickClient(t, Options{PlainHTTP: []string{"10.1.2.3:5001"}}), quickClient(t, Options{PlainHTTP: []string{host}})
		strict.transport, allowed.transport = plainOnly{s}, plainOnly{s}
		sample.WantError(t, pullError(t, strict, host+"/shop:1"), "plain HTTP to "+host, "--plain-http")
		wantSame(t, "requests without TLS", len(s.requests), 0)
		sample.Must(t, pullError(t, allowed, host+"/shop:1"))
	}
}

func TestTrustAndAddress(t *testing.T) {
	s := startServer(t)
	s.put(t, "shop:1", sample.Foreign(t, "linux", "amd64"))
	secure := httptest.NewUnstartedServer(s)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	host := secure.Listener.Addr().String()
	with := func(settings clusterfile.Registry) error {
		return pullError(t, quickClient(t, Options{Registries: []clusterfile.Registry{settings}}), settings.Host+"/shop:1")
	}
	sample.WantError(t, with(clusterfile.Registry{Host: host}), "not trusted")
	sample.Must(t, with(clusterfile.Registry{Host: host, CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))}))
	// Nothing listens at the address in the name.
	sample.Must(t, with(clusterfile.Registry{Host: strings.Replace(host, "127.0.0.1", "127.0.0.2", 1), IP: netip.MustParseAddr("127.0.0.1"), SkipVerify: true}))
}

func TestMirrorsComeFirst(t *testing.T) {
	origin, mirror := startServer(t), startServer(t)
	name := origin.host + "/shop:1"
	origin.put(t, "shop:1", sample.Foreign(t, "linux", "amd64", "from=origin"))
	mirror.put(t, "shop:1", sample.Foreign(t, "linux", "amd64", "from=mirror"))
	mirror.put(t, "project/shop:1", sample.Foreign(t, "linux", "amd64", "from=project"))
	below := httptest.NewServer(http.StripPrefix("/cache", mirror))
	defer below.Close()

	lacking := "http://" + mirror.host + "/v2/lacking"
	for address, want := range map[string]string{
		"http://" + mirror.host: "mirror", "http://" + mirror.host + "/v2/project/": "project", below.URL + "/cache": "mirror", lacking: "origin",
	} {
		store := sample.NewStore(t)
		mustPull(t, quickClient(t, Options{Registries: []clusterfile.Registry{{Host: origin.host, Mirrors: []string{lacking, address}}}}), store, name)
		store.WantFiles(t, name, "amd64", "from="+want)
	}
	only := quickClient(t, Options{MirrorsOnly: true, Registries: []clusterfile.Registry{{Host: origin.host, Mirrors: []string{lacking}}}})
	sample.WantError(t, pullError(t, only, name), "no such image on "+mirror.host)
}
