package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/client"
)

// loadable is an image on its way into the engine.
type loadable struct {
	tag      string
	manifest *v1.Manifest
	// add puts the configuration or a layer in out, under path.
	add func(out *tar.Writer, path string, blob v1.Descriptor) error
}

// write produces the format of `docker save`, which every engine loads.
func (l loadable) write(w io.Writer) error {
	entry := tarball.Descriptor{Config: l.manifest.Config.Digest.Hex + ".json", RepoTags: []string{l.tag}}
	for _, layer := range l.manifest.Layers {
		entry.Layers = append(entry.Layers, layer.Digest.Hex+".tar")
	}
	index, err := json.Marshal(tarball.Manifest{entry})
	if err != nil {
		return err
	}

	out := tar.NewWriter(w)
	if err := addFile(out, "manifest.json", bytes.NewReader(index)); err != nil {
		return err
	}
	if err := l.add(out, entry.Config, l.manifest.Config); err != nil {
		return err
	}
	for i, path := range entry.Layers {
		if slices.Index(entry.Layers, path) < i {
			continue
		}
		if err := l.add(out, path, l.manifest.Layers[i]); err != nil {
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

func (e *Engine) load(ctx context.Context, content loadable, opts ImageOptions) error {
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
