//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

//go:embed httpd.sh
var httpdScript string

const (
	testImages = "registry.k8s.io/e2e-test-images/"
	// The Debian root has busybox's applets last, for the few tools that it lacks.
	imagePath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/busybox"

	modeData, modeProgram, modeSetuid = 0o644, 0o755, 0o4755
)

// standIn takes the place of an image that upstream publishes, since the lab reaches no registry.
type standIn struct {
	layers []v1.Layer
	config v1.Config
}

// standIns returns them by repository. test/images in Kubernetes's source describes the originals.
func standIns() (map[string]standIn, error) {
	var b layerBuilder
	part := func(program string) string { return filepath.Join(os.Getenv("LAB_PARTS"), "bin", program) }
	debian, busybox := b.root("debian.tar.gz"), b.root("busybox.tar.gz")
	agnhost := b.files(
		file{path: "agnhost", from: built("bin/agnhost"), mode: modeProgram},
		file{path: "agnhost-2", linkTo: "agnhost"},
		file{path: "localhost.crt", from: built("images/agnhost/porter/localhost.crt"), mode: modeData},
		file{path: "localhost.key", from: built("images/agnhost/porter/localhost.key"), mode: modeData})
	nautilus := b.files(
		file{path: "data.json", from: built("images/nautilus/html/data.json"), mode: modeData},
		file{path: "nautilus.jpg", from: built("images/nautilus/html/nautilus.jpg"), mode: modeData})
	nnp := b.files(file{path: "usr/local/bin/nnp", from: built("bin/nonewprivs"), mode: modeSetuid})
	apiserver := b.files(file{path: "sample-apiserver", from: built("bin/sample-apiserver"), mode: modeProgram})
	etcd := b.files(file{path: "usr/local/bin/etcd", from: part("etcd"), mode: modeProgram})
	pause := b.files(file{path: "pause", from: part("pause"), mode: modeProgram})
	webServer := standIn{[]v1.Layer{busybox}, v1.Config{Cmd: []string{"/bin/sh", "-c", httpdScript}}}

	return map[string]standIn{
		testImages + "agnhost":          {[]v1.Layer{debian, agnhost}, v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}}},
		testImages + "nautilus":         {[]v1.Layer{debian, agnhost, nautilus}, v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"test-webserver"}}},
		testImages + "jessie-dnsutils":  {[]v1.Layer{debian}, v1.Config{Cmd: []string{"bash"}}},
		testImages + "busybox":          {[]v1.Layer{busybox}, v1.Config{Cmd: []string{"sh"}}},
		testImages + "httpd":            webServer,
		testImages + "nginx":            webServer,
		testImages + "nonewprivs":       {[]v1.Layer{busybox, nnp}, v1.Config{Cmd: []string{"nnp"}}},
		testImages + "sample-apiserver": {[]v1.Layer{busybox, apiserver}, v1.Config{Entrypoint: []string{"/sample-apiserver"}}},
		"registry.k8s.io/etcd":          {[]v1.Layer{busybox, etcd}, v1.Config{Cmd: []string{"etcd"}}},
		"registry.k8s.io/pause":         {[]v1.Layer{pause}, v1.Config{Entrypoint: []string{"/pause"}, User: "65535:65535"}},
	}, b.err
}

// ensureImages writes an archive of the stand-ins, with the tags that the tests ask for, unless it is there.
func ensureImages(ctx context.Context, archive string) error {
	if _, err := os.Stat(archive); err == nil {
		return nil
	}
	listed, err := output(ctx, built("bin/e2e.test"), "--list-images")
	if err != nil {
		return err
	}
	wanted := strings.Fields(listed)
	all, err := standIns()
	if err != nil {
		return err
	}
	images := map[name.Reference]v1.Image{}
	for repository, s := range all {
		image, err := s.image()
		if err != nil {
			return err
		}
		tags := slices.DeleteFunc(slices.Clone(wanted), func(tag string) bool { return !strings.HasPrefix(tag, repository+":") })
		if len(tags) == 0 {
			return fmt.Errorf("the tests no longer use %s", repository)
		}
		for _, tag := range tags {
			reference, err := name.NewTag(tag)
			if err != nil {
				return err
			}
			images[reference] = image
		}
	}
	return tarball.MultiRefWriteToFile(archive, images)
}

func (s standIn) image() (v1.Image, error) {
	s.config.Env = []string{imagePath}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: s.config,
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, s.layers...)
}

// file is a copy of a file of this machine, or a symbolic link.
type file struct {
	path, from, linkTo string
	mode               int64
}

// layerBuilder gathers its errors, so that a list of layers reads as one.
type layerBuilder struct{ err error }

// root returns a layer that hack/recipes/kubernetes-test-roots has made.
func (b *layerBuilder) root(archive string) v1.Layer {
	layer, err := tarball.LayerFromFile(filepath.Join(os.Getenv("CONFORMANCE_ROOTS"), archive))
	b.err = errors.Join(b.err, err)
	return layer
}

func (b *layerBuilder) files(files ...file) v1.Layer {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, f := range files {
		b.err = errors.Join(b.err, f.write(archive))
	}
	b.err = errors.Join(b.err, archive.Close())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content.Bytes())), nil
	}, tarball.WithCompressedCaching)
	b.err = errors.Join(b.err, err)
	return layer
}

func (f file) write(archive *tar.Writer) error {
	if f.linkTo != "" {
		return archive.WriteHeader(&tar.Header{Name: f.path, Typeflag: tar.TypeSymlink, Linkname: f.linkTo})
	}
	content, err := os.ReadFile(f.from)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: f.path, Mode: f.mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
