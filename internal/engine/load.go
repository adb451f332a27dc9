package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/client"
)

// archive is a downloaded image, with its layers in temporary files.
type archive struct {
	tag      string
	manifest *v1.Manifest
	config   []byte
	layers   map[v1.Hash]*os.File
}

func (a archive) reserve(layer v1.Hash) error {
	file, err := os.CreateTemp("", "slipway-layer-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room for the image", err)
	}
	// A file without a name cannot be left behind by a killed run. Windows refuses this.
	_ = os.Remove(file.Name())
	a.layers[layer] = file
	return nil
}

func (a archive) discard() {
	for _, file := range a.layers {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}

// write produces the format of `docker save`, which every engine loads.
func (a archive) write(w io.Writer) error {
	layerName := func(layer v1.Hash) string { return layer.Hex + ".tar" }
	entry := tarball.Descriptor{Config: a.manifest.Config.Digest.Hex + ".json", RepoTags: []string{a.tag}}
	for _, layer := range a.manifest.Layers {
		entry.Layers = append(entry.Layers, layerName(layer.Digest))
	}
	index, err := json.Marshal(tarball.Manifest{entry})
	if err != nil {
		return err
	}

	out := tar.NewWriter(w)
	if err := addFile(out, "manifest.json", bytes.NewReader(index)); err != nil {
		return err
	}
	if err := addFile(out, entry.Config, bytes.NewReader(a.config)); err != nil {
		return err
	}
	for layer, file := range a.layers {
		if err := addFile(out, layerName(layer), file); err != nil {
			return err
		}
	}
	return out.Close()
}

func addFile(out *tar.Writer, name string, content io.ReadSeeker) error {
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size}); err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return err
}

func (e *Engine) load(ctx context.Context, content archive, opts ImageOptions) error {
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(content.write(w))
	}()
	defer func() {
		_ = r.Close()
		<-written
	}()

	output, err := e.ImageLoad(ctx, r, client.ImageLoadWithQuiet(true))
	if err == nil {
		err = errors.Join(follow(output, opts.Log), output.Close())
	}
	if err != nil {
		return fmt.Errorf("load it into the container engine: %w", err)
	}
	return nil
}
