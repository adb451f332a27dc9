package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image/download"
)

const defaultParallel = 3

// pull downloads on this side and then loads, because the engine's own pull
// takes its rules for plain HTTP and parallel downloads only from its own settings.
func (e *Engine) pull(ctx context.Context, name imageName, opts ImageOptions) error {
	opts.step("pulling " + name.short())
	image, err := e.findImage(ctx, name, opts)
	if err != nil {
		return err
	}
	content := layerFiles{}
	defer content.discard()

	progress := &download.Counter{Report: opts.bytes(name.short())}
	var distinct []int
	for i, layer := range image.Layers {
		if content[layer.Digest] != nil {
			continue
		}
		if err := content.reserve(layer.Digest); err != nil {
			return err
		}
		distinct = append(distinct, i)
		progress.Total += layer.Size
	}
	downloads, downloadCtx := errgroup.WithContext(ctx)
	downloads.SetLimit(cmp.Or(max(opts.MaxParallel, 0), defaultParallel))
	for _, i := range distinct {
		layer, mediaType := image.Layers[i], image.Manifest.Layers[i].MediaType
		downloads.Go(func() error {
			if err := copyLayer(downloadCtx, layer, mediaType, content[layer.Digest], progress); err != nil {
				return fmt.Errorf("layer %.12s: %w", layer.Digest.Hex, err)
			}
			return nil
		})
	}
	if err := downloads.Wait(); err != nil {
		return err
	}

	opts.step("loading " + name.short())
	return e.load(ctx, loadable{tag: name.tag(), manifest: image.Manifest, add: func(out *tar.Writer, path string, blob v1.Descriptor) error {
		if blob.Digest == image.Manifest.Config.Digest {
			return addFile(out, path, bytes.NewReader(image.RawConfig))
		}
		return addFile(out, path, content[blob.Digest])
	}}, opts)
}

// layerFiles holds downloaded layers in temporary files.
type layerFiles map[v1.Hash]*os.File

func (l layerFiles) reserve(layer v1.Hash) error {
	file, err := os.CreateTemp("", "slipway-layer-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room for the image", err)
	}
	// A file without a name cannot be left behind by a killed run. Windows refuses this.
	_ = os.Remove(file.Name())
	l[layer] = file
	return nil
}

func (l layerFiles) discard() {
	for _, file := range l {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}

// copyLayer reads a layer to its end, which is where its digest is checked.
func copyLayer(ctx context.Context, layer download.File, mediaType types.MediaType, to, progress io.Writer) error {
	blob, err := layer.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = blob.Close() }()

	from := io.TeeReader(blob, progress)
	// Engines unpack gzip themselves, but Docker before 23 not zstd.
	if mediaType == types.OCILayerZStd {
		decoder, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer decoder.Close()
		from = decoder
	}
	_, err = io.Copy(to, from)
	return err
}
