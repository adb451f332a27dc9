package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

const (
	defaultParallel = 3
	reportInterval  = 200 * time.Millisecond
)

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
	downloads, downloadCtx := errgroup.WithContext(ctx)
	downloads.SetLimit(opts.parallel())
	image, err := e.findImage(downloadCtx, name, opts)
	if err != nil {
		return err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	if err := e.checkPlatform(image); err != nil {
		return err
	}
	content := archive{tag: name.tag(), manifest: manifest, layers: map[v1.Hash]*os.File{}}
	if content.config, err = image.RawConfigFile(); err != nil {
		return err
	}
	defer content.discard()

	progress := &counter{label: name.short(), report: opts.Bytes}
	var distinct []v1.Descriptor
	for _, layer := range manifest.Layers {
		if content.layers[layer.Digest] != nil {
			continue
		}
		if err := content.reserve(layer.Digest); err != nil {
			return err
		}
		distinct = append(distinct, layer)
		progress.total += layer.Size
	}
	for _, layer := range distinct {
		downloads.Go(func() error {
			if err := download(image, layer, content.layers[layer.Digest], progress); err != nil {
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

// checkPlatform catches an image made for one platform only, which a registry hands to anyone.
func (e *Engine) checkPlatform(image v1.Image) error {
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	if config.OS != "" && config.OS != "linux" || config.Architecture != "" && config.Architecture != e.Arch() {
		return fmt.Errorf("it is for %s/%s, and the container engine needs linux/%s; name an image for that platform", config.OS, config.Architecture, e.Arch())
	}
	return nil
}

// download reads a layer to its end, which is where the library checks its digest.
func download(image v1.Image, described v1.Descriptor, to, progress io.Writer) error {
	layer, err := image.LayerByDigest(described.Digest)
	if err != nil {
		return err
	}
	blob, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer func() { _ = blob.Close() }()

	from := io.TeeReader(blob, progress)
	// Engines unpack gzip themselves, but Docker before 23 not zstd.
	if described.MediaType == types.OCILayerZStd {
		decoder, err := zstd.NewReader(from)
		if err != nil {
			return err
		}
		defer decoder.Close()
		from = decoder
	}
	_, err = io.Copy(to, from)
	return err
}

// counter adds up what is written to it, and reports at intervals and at the end.
type counter struct {
	label  string
	total  int64
	report func(label string, done, total int64)

	mu       sync.Mutex
	done     int64
	reported time.Time
}

func (c *counter) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done += int64(len(p))
	if c.report != nil && (c.done == c.total || time.Since(c.reported) >= reportInterval) {
		c.reported = time.Now()
		c.report(c.label, c.done, c.total)
	}
	return len(p), nil
}
