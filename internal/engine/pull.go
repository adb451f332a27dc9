package engine

import (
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

func (o ImageOptions) parallel() int {
	if o.MaxParallel <= 0 {
		return defaultParallel
	}
	return o.MaxParallel
}

// pull downloads on this side and then loads, because the engine's own pull
// takes its rules for plain HTTP and parallel downloads only from its own settings.
func (e *Engine) pull(ctx context.Context, name imageName, opts ImageOptions) error {
	opts.step("pulling " + name.short())
	image, err := e.findImage(ctx, name, opts)
	if err != nil {
		return err
	}
	content := archive{tag: name.tag(), manifest: image.Manifest, config: image.RawConfig, layers: map[v1.Hash]*os.File{}}
	defer content.discard()

	progress := &download.Counter{}
	if opts.Bytes != nil {
		progress.Report = func(done, total int64) { opts.Bytes(name.short(), done, total) }
	}
	var distinct []int
	for i, layer := range image.Layers {
		if content.layers[layer.Digest] != nil {
			continue
		}
		if err := content.reserve(layer.Digest); err != nil {
			return err
		}
		distinct = append(distinct, i)
		progress.Total += layer.Size
	}
	downloads, downloadCtx := errgroup.WithContext(ctx)
	downloads.SetLimit(opts.parallel())
	for _, i := range distinct {
		layer, mediaType := image.Layers[i], image.Manifest.Layers[i].MediaType
		downloads.Go(func() error {
			if err := copyLayer(downloadCtx, layer, mediaType, content.layers[layer.Digest], progress); err != nil {
				return fmt.Errorf("layer %.12s: %w", layer.Digest.Hex, err)
			}
			return nil
		})
	}
	if err := downloads.Wait(); err != nil {
		return err
	}

	opts.step("loading " + name.short())
	return e.load(ctx, content, opts)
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
