// Package testregistry runs the lab's CNCF distribution for a test, and fills it.
package testregistry

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/bcrypt"

	"github.com/slipway/slipway/test/internal/busybox"
)

// Options may be empty.
type Options struct {
	// User and Password, if set, are asked of every client.
	User, Password string
}

// Registry serves plain HTTP on a loopback port until Stop or the end of the test.
type Registry struct {
	// Host is the address with its port.
	Host string
	// Dir holds the storage, from docker/registry/v2 on.
	Dir string

	options Options
	cancel  context.CancelFunc
	ended   chan struct{}
}

// Start returns once the registry listens.
func Start(t testing.TB, options Options) *Registry {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	ctx, cancel := context.WithCancel(context.Background())
	r := &Registry{Host: listener.Addr().String(), Dir: t.TempDir(), options: options, cancel: cancel, ended: make(chan struct{})}

	var output bytes.Buffer
	server := exec.CommandContext(ctx, "docker-registry", "serve", r.writeConfig(t))
	server.Stderr = &output
	must(t, server.Start())
	go func() {
		defer close(r.ended)
		_ = server.Wait() // it ends by being killed
	}()
	t.Cleanup(r.Stop)

	for deadline := time.After(time.Minute); ; {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Host); err == nil {
			must(t, conn.Close())
			return r
		}
		select {
		case <-r.ended:
			t.Fatalf("the registry ended:\n%s", &output)
		case <-deadline:
			t.Fatal("the registry does not listen")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (r *Registry) writeConfig(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	settings := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", r.Dir, r.Host)
	if r.options.User != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(r.options.Password), bcrypt.MinCost)
		must(t, err)
		logins := filepath.Join(dir, "htpasswd")
		must(t, os.WriteFile(logins, fmt.Appendf(nil, "%s:%s\n", r.options.User, hash), 0o600))
		settings += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", logins)
	}
	config := filepath.Join(dir, "config.yml")
	must(t, os.WriteFile(config, []byte(settings), 0o600))
	return config
}

// Stop ends the registry. It may be called again.
func (r *Registry) Stop() {
	r.cancel()
	<-r.ended
}

// URL is the registry's address as a mirror.
func (r *Registry) URL() string { return "http://" + r.Host }

// DockerConfig returns a folder for $DOCKER_CONFIG in which the user is logged in.
func (r *Registry) DockerConfig(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	login := base64.StdEncoding.EncodeToString([]byte(r.options.User + ":" + r.options.Password))
	must(t, os.WriteFile(filepath.Join(dir, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, r.Host, login), 0o600))
	return dir
}

// File is added to an image, so that versions differ.
type File struct{ Path, Content string }

// PushBusybox pushes busybox under a name without a host, such as library/web:1.0, and returns its digest.
func (r *Registry) PushBusybox(t testing.TB, repoAndTag string, extra ...File) v1.Hash {
	t.Helper()
	return r.Push(t, repoAndTag, Busybox(t, runtime.GOARCH, extra...))
}

// PushBusyboxIndex is PushBusybox for an index. Only this machine's architecture can run.
func (r *Registry) PushBusyboxIndex(t testing.TB, repoAndTag string, archs []string, extra ...File) v1.Hash {
	t.Helper()
	var index v1.ImageIndex = empty.Index
	for _, arch := range archs {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: Busybox(t, arch, extra...), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	return r.Push(t, repoAndTag, index)
}

// Artifact is an image or an index.
type Artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// Push pushes any image or index under a name without a host, and returns its digest.
func (r *Registry) Push(t testing.TB, repoAndTag string, artifact Artifact) v1.Hash {
	t.Helper()
	ref, err := name.ParseReference(r.Host+"/"+repoAndTag, name.Insecure)
	must(t, err)
	login := authn.FromConfig(authn.AuthConfig{Username: r.options.User, Password: r.options.Password})
	must(t, remote.Push(ref, artifact, remote.WithContext(t.Context()), remote.WithAuth(login)))
	digest, err := artifact.Digest()
	must(t, err)
	return digest
}

// Busybox returns the busybox image, labelled as being for arch, with a layer for each extra file.
func Busybox(t testing.TB, arch string, extra ...File) v1.Image {
	t.Helper()
	image, err := busybox.Image()
	must(t, err)
	for _, file := range extra {
		image, err = mutate.AppendLayers(image, file.layer(t))
		must(t, err)
	}
	config, err := image.ConfigFile()
	must(t, err)
	config.Architecture = arch
	image, err = mutate.ConfigFile(image, config)
	must(t, err)
	return image
}

func (f File) layer(t testing.TB) v1.Layer {
	t.Helper()
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	must(t, archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(f.Path, "/"), Mode: 0o644, Size: int64(len(f.Content))}))
	_, err := io.WriteString(archive, f.Content)
	must(t, errors.Join(err, archive.Close()))
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil })
	must(t, err)
	return layer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
