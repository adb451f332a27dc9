//go:build e2e && full

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/drivers/engine"
)

func TestNodeImagePull(t *testing.T) {
	e, address := nodeImageLab(t)
	registry := nodeImageRegistry(t, address)
	layer, err := random.Layer(1<<20, types.DockerLayer)
	nodeImageMust(t, err)
	tagged, digest := nodeImagePush(t, registry+"/tagged:1", e.Arch(), layer)
	pinned, pinnedDigest := nodeImagePush(t, registry+"/pinned:1", e.Arch(), layer, layer)

	for ref, image := range map[string]v1.Image{registry + "/tagged:1": tagged, registry + "/pinned@" + pinnedDigest: pinned} {
		if _, err := e.EnsureImage(t.Context(), ref, engine.ImageOptions{}); err == nil || !strings.Contains(err.Error(), "plainHTTP") {
			t.Fatalf("%s from an unlisted registry: %v", ref, err)
		}

		var done, total int64
		id, err := e.EnsureImage(t.Context(), ref, engine.ImageOptions{
			PlainHTTP: []string{registry},
			Bytes:     func(_ string, d, t int64) { done, total = d, t },
		})
		nodeImageMust(t, err)
		t.Cleanup(func() { nodeImageDocker(t, "rmi", id) })
		if total < 1<<20 || done != total {
			t.Errorf("%s: the last count was %d of %d", ref, done, total)
		}
		config, err := image.ConfigFile()
		nodeImageMust(t, err)
		if got := nodeImageDocker(t, "image", "inspect", "--format", "{{.RootFS.Layers}}", id); got != fmt.Sprint(config.RootFS.DiffIDs) {
			t.Errorf("%s has the layers %s, want %s", ref, got, config.RootFS.DiffIDs)
		}
		if again, err := e.EnsureImage(t.Context(), ref, engine.ImageOptions{Offline: true}); err != nil || again != id {
			t.Errorf("%s offline: %s, %v", ref, again, err)
		}
	}

	_, err = e.EnsureImage(t.Context(), registry+"/pinned@"+digest, engine.ImageOptions{PlainHTTP: []string{registry}})
	if err == nil || !strings.Contains(err.Error(), "no such image") {
		t.Errorf("the digest of another image: %v", err)
	}
}

func TestNodeImageBuild(t *testing.T) {
	takeTurn(t)
	e, address := nodeImageLab(t)
	registry := nodeImageRegistry(t, address)
	root, err := tarball.LayerFromFile(os.Getenv("LAB_DEBIAN_TAR"))
	nodeImageMust(t, err)
	from, tag := registry+"/debian:1", registry+"/node:1"
	nodeImagePush(t, from, e.Arch(), root)

	mirror := &httptest.Server{
		Listener: nodeImageListen(t, address),
		Config:   &http.Server{Handler: http.FileServer(http.Dir(os.Getenv("LAB_DEBIAN_MIRROR")))},
	}
	mirror.Start()
	defer mirror.Close()

	opts := engine.ImageOptions{BuildFrom: from, PlainHTTP: []string{registry}, AptMirror: mirror.URL + "/missing"}
	t.Cleanup(func() { nodeImageRemoveWithChildren(t, from) })
	if _, err = e.BuildNodeImage(t.Context(), tag, opts); err == nil || !strings.Contains(err.Error(), "404") {
		t.Fatalf("a build with no mirror: %v", err)
	}
	t.Logf("with no mirror: %v", err)
	if left := nodeImageDocker(t, "ps", "--all", "--quiet", "--filter", "ancestor="+from); left != "" {
		t.Errorf("the failed build left the containers %s", left)
	}

	opts.AptMirror = mirror.URL
	id, err := e.BuildNodeImage(t.Context(), tag, opts)
	nodeImageMust(t, err)
	if cmd := nodeImageDocker(t, "image", "inspect", "--format", "{{.Id}} {{.Config.Cmd}}", tag); cmd != id+" [/sbin/init]" {
		t.Errorf("ID and command are %s", cmd)
	}
	for command, want := range map[string]string{
		"readlink /sbin/init":                "/lib/systemd/systemd",
		"systemctl is-enabled dbus":          "static",
		"stat --format=%s /etc/machine-id":   "0",
		"find /var/lib/apt/lists -type f":    "",
		"find /var/lib/dbus -name machine-*": "",
	} {
		if got := nodeImageDocker(t, append([]string{"run", "--rm", "--network=none", id}, strings.Fields(command)...)...); got != want {
			t.Errorf("%s printed %q, want %q", command, got, want)
		}
	}
}

func nodeImageMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// nodeImageLab returns the lab's engine, and an address of the lab that is not
// loopback and that containers reach too.
func nodeImageLab(t *testing.T) (e *engine.Engine, address string) {
	t.Helper()
	e, err := engine.Connect(t.Context())
	nodeImageMust(t, err)
	t.Cleanup(func() { _ = e.Close() })

	bridge, err := net.InterfaceByName("docker0")
	nodeImageMust(t, err)
	addresses, err := bridge.Addrs()
	nodeImageMust(t, err)
	for _, a := range addresses {
		if subnet, ok := a.(*net.IPNet); ok && subnet.IP.To4() != nil {
			return e, subnet.IP.String()
		}
	}
	t.Fatalf("the lab's bridge has no IPv4 address: %v", addresses)
	return nil, ""
}

// nodeImageDocker works in a test's clean-up too, when its context has ended.
func nodeImageDocker(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// nodeImageRemoveWithChildren also finds the nameless images that a failed build keeps as its cache.
func nodeImageRemoveWithChildren(t *testing.T, base string) {
	t.Helper()
	marker := nodeImageDocker(t, "image", "inspect", "--format", `{{index .Config.Labels "slipway-test"}}`, base)
	newestFirst := strings.Fields(nodeImageDocker(t, "images", "--all", "--quiet", "--filter", "label=slipway-test="+marker))
	// Times are in whole seconds, so the order is settled by the length of each image's history.
	depth := map[string]int{}
	for _, id := range newestFirst {
		depth[id] = len(strings.Fields(nodeImageDocker(t, "history", "--quiet", id)))
	}
	slices.SortFunc(newestFirst, func(a, b string) int { return depth[b] - depth[a] })
	nodeImageDocker(t, append([]string{"rmi", "--no-prune"}, newestFirst...)...)
}

func nodeImageListen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(address, "0"))
	nodeImageMust(t, err)
	return listener
}

// nodeImageRegistry runs a real registry without TLS, and returns its host and port.
func nodeImageRegistry(t *testing.T, address string) string {
	t.Helper()
	listener := nodeImageListen(t, address)
	host := listener.Addr().String()
	nodeImageMust(t, listener.Close())

	folder := t.TempDir()
	config := filepath.Join(folder, "config.yml")
	settings := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", folder, host)
	nodeImageMust(t, os.WriteFile(config, []byte(settings), 0o600))
	var output bytes.Buffer
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", config)
	server.Stderr = &output
	nodeImageMust(t, server.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait()
	}()
	t.Cleanup(func() { <-ended })

	for deadline := time.After(time.Minute); ; {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", host); err == nil {
			nodeImageMust(t, conn.Close())
			return host
		}
		select {
		case <-ended:
			t.Fatalf("the registry ended:\n%s", &output)
		case <-deadline:
			t.Fatal("the registry does not listen")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// nodeImagePush labels the image with a random marker, so that it and what is built on it belong to one test.
func nodeImagePush(t *testing.T, ref, arch string, layers ...v1.Layer) (image v1.Image, digest string) {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Labels: map[string]string{"slipway-test": rand.Text()}},
	})
	nodeImageMust(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	nodeImageMust(t, err)
	target, err := name.ParseReference(ref, name.Insecure)
	nodeImageMust(t, err)
	nodeImageMust(t, remote.Write(target, image, remote.WithContext(t.Context())))
	hash, err := image.Digest()
	nodeImageMust(t, err)
	return image, hash.String()
}
