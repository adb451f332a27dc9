// Package busybox makes the image that test pods run, from the lab's static busybox.
package busybox

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Name is the image's name in the Archive.
const Name = "slipway.local/busybox:test"

// Image returns the image.
func Image() (v1.Image, error) {
	program, err := os.ReadFile(os.Getenv("LAB_BUSYBOX"))
	if err != nil {
		return nil, fmt.Errorf("read $LAB_BUSYBOX: %w", err)
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	err = archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))})
	_, writeErr := archive.Write(program)
	for _, applet := range []string{"cat", "echo", "httpd", "mkdir", "nslookup", "sh", "sleep", "timeout", "wget"} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	if err = errors.Join(err, writeErr, archive.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"PATH=/bin"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// Archive returns the image in the form that `ctr images import` reads.
func Archive() ([]byte, error) { return ArchiveAs(Name) }

// ArchiveAs is Archive with another name for the image.
func ArchiveAs(tag string) ([]byte, error) {
	image, err := Image()
	if err != nil {
		return nil, err
	}
	reference, err := name.ParseReference(tag)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	err = tarball.Write(reference, image, &archive)
	return archive.Bytes(), err
}
