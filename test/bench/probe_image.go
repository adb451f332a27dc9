//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	_ "embed"
	"errors"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const probeImageName = "slipway.local/bench-probe:1"

//go:embed probe.sh
var probeScript string

// buildProbeImage returns the archive of an image that runs probe.sh on a static busybox.
func buildProbeImage(busybox string) ([]byte, error) {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	if err := files.WriteHeader(&tar.Header{Name: "busybox", Mode: 0o755, Size: int64(len(program))}); err != nil {
		return nil, err
	}
	_, err = files.Write(program)
	if err := errors.Join(err, files.Close()); err != nil {
		return nil, err
	}

	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/busybox", "sh", "-c", probeScript}},
	})
	if err != nil {
		return nil, err
	}
	if img, err = mutate.AppendLayers(img, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer)); err != nil {
		return nil, err
	}
	tag, err := name.NewTag(probeImageName)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	err = tarball.Write(tag, img, &archive)
	return archive.Bytes(), err
}
