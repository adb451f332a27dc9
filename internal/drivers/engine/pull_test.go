package engine

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/klauspost/compress/zstd"
)

// privateRegistry is never dialled: every connection goes to the test's own server.
const privateRegistry = "10.0.0.5:5000"

type intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)

func passOn(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

// serveImage gives e a registry that holds content as node:1 under any host name, and sends requests through front.
func serveImage(t *testing.T, e *Engine, content remote.Taggable, secure bool, front intercept) {
	t.Helper()
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	back := httptest.NewServer(store)
	defer back.Close()
	ref, err := name.ParseReference(back.Listener.Addr().String() + "/node:1")
	must(t, err)
	must(t, remote.Push(ref, content))

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front(w, r, store) }))
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	e.registries = &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	}
}

func imageFor(t *testing.T, arch string, layers int64) v1.Image {
	t.Helper()
	image, err := random.Image(2000, layers)
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	config.OS, config.Architecture = "linux", arch
	image, err = mutate.ConfigFile(image, config)
	must(t, err)
	return image
}

func isLayer(t *testing.T, image v1.Image) func(*http.Request) bool {
	t.Helper()
	config, err := image.ConfigName()
	must(t, err)
	return func(r *http.Request) bool {
		return strings.Contains(r.URL.Path, "/blobs/") && !strings.HasSuffix(r.URL.Path, config.Hex)
	}
}

func wantPulled(t *testing.T, e *Engine, ref string, opts ImageOptions, image v1.Image) {
	t.Helper()
	id, err := e.EnsureImage(t.Context(), ref, opts)
	must(t, err)
	if want, err := image.ConfigName(); err != nil || id != want.String() {
		t.Fatalf("got the image %s, want %s (%v)", id, want, err)
	}
}

func TestPullTakesTheEnginesPlatformAndHappensOnce(t *testing.T) {
	for _, byDigest := range []bool{false, true} {
		e, _ := connected(t)
		image := imageFor(t, "arm64", 2)
		index := mutate.AppendManifests(empty.Index,
			mutate.IndexAddendum{Add: imageFor(t, "amd64", 1), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "amd64"}}},
			mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}}})
		serveImage(t, e, index, true, passOn)
		ref := privateRegistry + "/node:1"
		if byDigest {
			digest, err := index.Digest()
			must(t, err)
			ref += "@" + digest.String()
		}
		temp := t.TempDir()
		t.Setenv("TMPDIR", temp)

		var done, total int64
		wantPulled(t, e, ref, ImageOptions{Bytes: func(_ string, d, t int64) { done, total = d, t }}, image)
		if total < 4000 || done != total {
			t.Errorf("the last count was %d of %d", done, total)
		}
		if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v (%v)", left, err)
		}
		e.registries = noNetwork{t}
		wantPulled(t, e, ref, ImageOptions{}, image)
		wantPulled(t, e, ref, ImageOptions{Offline: true}, image)
	}
}

func TestTheEngineGetsAWholeImage(t *testing.T) {
	e, fake := connected(t)
	image := imageFor(t, "arm64", 2)
	layers, err := image.Layers()
	must(t, err)
	image, err = mutate.AppendLayers(image, layers[0])
	must(t, err)
	serveImage(t, e, image, true, passOn)
	wantPulled(t, e, privateRegistry+"/node:1", ImageOptions{}, image)

	loaded, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(fake.archive)), nil }, nil)
	must(t, err)
	must(t, validate.Image(loaded))
}

func TestZstdLayersAreUnpackedForOldEngines(t *testing.T) {
	e, fake := connected(t)
	layer := static.NewLayer(zstd.EncodeTo(nil, []byte("files")), types.OCILayerZStd)
	image, err := mutate.AppendLayers(empty.Image, layer)
	must(t, err)
	serveImage(t, e, image, true, passOn)
	wantPulled(t, e, privateRegistry+"/node:1", ImageOptions{}, image)
	digest, err := layer.Digest()
	must(t, err)
	if got := string(fake.received[digest.Hex+".tar"]); got != "files" {
		t.Errorf("the engine got %q", got)
	}
}

func TestParallelDownloadsReachTheCapAndNoMore(t *testing.T) {
	for _, limit := range []int64{1, 2, 6} {
		e, _ := connected(t)
		image := imageFor(t, "arm64", 12)
		layer := isLayer(t, image)
		var arrived, waiting atomic.Int64
		batches := make([]chan struct{}, 12/limit)
		for i := range batches {
			batches[i] = make(chan struct{})
		}
		// Requests are answered in full batches, so a client with too few in flight never ends.
		serveImage(t, e, image, true, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if layer(r) {
				if n := waiting.Add(1); n > limit {
					t.Errorf("%d downloads at once, with a cap of %d", n, limit)
				}
				n := arrived.Add(1)
				if n%limit == 0 {
					time.Sleep(20 * time.Millisecond) // gives one too many the chance to arrive
					close(batches[(n-1)/limit])
				}
				<-batches[(n-1)/limit]
				waiting.Add(-1)
			}
			next.ServeHTTP(w, r)
		})
		wantPulled(t, e, privateRegistry+"/node:1", ImageOptions{MaxParallel: int(limit)}, image)
	}
}

func TestPlainHTTP(t *testing.T) {
	for _, tt := range []struct {
		registry, listed string
		allowed          bool
	}{
		{privateRegistry, "", false},
		{privateRegistry, "10.0.0.5:5001", false},
		{privateRegistry, privateRegistry, true},
		{"registry.example", "", false},
		{"registry.example", "Registry.example:80", true},
		{"127.0.0.2:5000", "", true},
		{"[::1]:5000", "", true},
		{"localhost", "", true},
	} {
		t.Run(tt.registry+" with "+tt.listed, func(t *testing.T) {
			e, _ := connected(t)
			image := imageFor(t, "arm64", 1)
			serveImage(t, e, image, false, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if !tt.allowed {
					t.Errorf("a plain request for %s was sent", r.URL)
				}
				next.ServeHTTP(w, r)
			})
			ref, opts := tt.registry+"/node:1", ImageOptions{PlainHTTP: strings.Fields(tt.listed)}
			if tt.allowed {
				wantPulled(t, e, ref, opts, image)
				return
			}
			_, err := e.EnsureImage(t.Context(), ref, opts)
			if want := fmt.Sprintf("pull %s: %v", ref, &plainHTTPError{tt.registry}); err == nil || err.Error() != want {
				t.Errorf("error is %v, want %s", err, want)
			}
		})
	}
}

func TestTheUsersCredentialsAreUsed(t *testing.T) {
	e, _ := connected(t)
	image := imageFor(t, "arm64", 1)
	serveImage(t, e, image, true, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "s3cret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
	_, err := e.EnsureImage(t.Context(), privateRegistry+"/node:1", ImageOptions{})
	wantError(t, err, "docker login "+privateRegistry)

	writeFile(t, filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"),
		fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, privateRegistry, base64.StdEncoding.EncodeToString([]byte("ops:s3cret"))))
	wantPulled(t, e, privateRegistry+"/node:1", ImageOptions{}, image)
}

func TestAFailedPullLoadsNothing(t *testing.T) {
	image := imageFor(t, "arm64", 3)
	layer := isLayer(t, image)
	damage := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !layer(r) {
			next.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		answer.Body.Bytes()[100]++
		_, _ = answer.Body.WriteTo(w)
	}
	redirect := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if layer(r) {
			http.Redirect(w, r, "http://blobs.example/layer", http.StatusTemporaryRedirect)
			return
		}
		next.ServeHTTP(w, r)
	}
	for _, tt := range []struct {
		name, ref string
		image     v1.Image
		front     intercept
		want      string
	}{
		{"a damaged layer", "/node:1", image, damage, "checksum"},
		{"a redirect to plain HTTP", "/node:1", image, redirect, "plain HTTP to blobs.example is not allowed"},
		{"no such tag", "/node:2", image, passOn, "has no such image"},
		{"another platform", "/node:1", imageFor(t, "amd64", 1), passOn, "it is for linux/amd64"},
		{"a bad name", "/../../info?", image, passOn, "is not an image name"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			e, fake := connected(t)
			serveImage(t, e, tt.image, true, tt.front)
			_, err := e.EnsureImage(t.Context(), privateRegistry+tt.ref, ImageOptions{})
			wantError(t, err, tt.want)
			if fake.received != nil {
				t.Error("something was loaded")
			}
		})
	}
}

func TestOfflineRefusesWithTheCure(t *testing.T) {
	e, fake := connected(t)
	fake.images[defaultBuildFrom] = "sha256:debian"
	for _, ref := range []string{DefaultNodeImage, "registry.example/node:1"} {
		_, err := e.EnsureImage(t.Context(), ref, ImageOptions{Offline: true})
		wantError(t, err, ref, "without --offline", "slipway image load")
	}
}
