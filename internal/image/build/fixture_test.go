package build

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// files are those of a context. Content that starts with "-> " makes a link.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

// fixture is a store, and a registry that stands in for docker.io.
type fixture struct {
	*testing.T
	store   *image.Store
	options Options
	host    string
	// blobReads counts downloads. A blob whose digest is in spoilt comes with other content.
	blobReads atomic.Int64
	spoilt    atomic.Value
}

func newFixture(t *testing.T) *fixture {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	f := &fixture{T: t, options: Options{CacheDir: t.TempDir(), Architectures: []string{"amd64"}}}
	f.spoilt.Store("")
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, digest, isBlob := strings.Cut(r.URL.Path, "/blobs/"); isBlob && r.Method == http.MethodGet {
			if f.blobReads.Add(1); strings.Contains(f.spoilt.Load().(string), digest) {
				_, _ = w.Write(make([]byte, 1<<16))
				return
			}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.host = server.Listener.Addr().String()

	var err error
	f.store, err = image.Open(t.TempDir())
	must(t, err)
	f.options.Registries, err = remote.New(remote.Options{MirrorsOnly: true, Registries: []clusterfile.Registry{{Host: "docker.io", Mirrors: []string{server.URL}}}})
	must(t, err)
	return f
}

func (f *fixture) try(name, dir string, archs ...string) (Result, error) {
	options := f.options
	if options.Name, options.Context = name, dir; archs != nil {
		options.Architectures = archs
	}
	return Build(f.Context(), f.store, options)
}

func (f *fixture) build(name string, context files, archs ...string) Result {
	f.Helper()
	result, err := f.try(name, context.write(f.T), archs...)
	must(f.T, err)
	return result
}

func (f *fixture) payload(name, arch string) *image.Payload {
	f.Helper()
	payload, err := f.store.Payload(f.Context(), name, arch, nil)
	must(f.T, err)
	f.Cleanup(func() { payload.Close() })
	return payload
}

func (f *fixture) container(arch string, size int64) v1.Image {
	f.Helper()
	img, err := random.Image(size, 1)
	must(f.T, err)
	config, err := img.ConfigFile()
	must(f.T, err)
	config.OS, config.Architecture = "linux", arch
	img, err = mutate.ConfigFile(img, config)
	must(f.T, err)
	return img
}

func (f *fixture) index(archs ...string) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, arch := range archs {
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: f.container(arch, 100), Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index
}

type artifact interface {
	ggcrremote.Taggable
	Digest() (v1.Hash, error)
}

// push returns the digest.
func (f *fixture) push(short string, pushed artifact) string {
	f.Helper()
	ref, err := name.ParseReference(f.host + "/library/" + short)
	must(f.T, err)
	digest, err := pushed.Digest()
	must(f.T, errors.Join(err, ggcrremote.Push(ref, pushed)))
	return digest.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}
