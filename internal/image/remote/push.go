package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// Push sends a stored image, byte for byte, to destination, less the blobs that are there already.
// The tag is set last. The summary has the destination's name. Progress is as for Pull.
func (c *Client) Push(ctx context.Context, store *image.Store, name, destination string, progress func(what string, done, total int64)) (image.Summary, error) {
	tagged, err := image.NormalizeName(destination)
	if err != nil {
		return image.Summary{}, err
	}
	ref, err := c.Reference(destination)
	if err != nil {
		return image.Summary{}, err
	}
	r, err := store.NewReader()
	if err != nil {
		return image.Summary{}, err
	}
	defer r.Close()
	stored, err := r.Image(name, nil)
	if err != nil {
		return image.Summary{}, err
	}
	switch err := c.push(ctx, r, stored.Tree, ref, image.StepProgress(progress, "pushing "+tagged)); {
	case download.StatusOf(err) == http.StatusNotFound:
		return image.Summary{}, fmt.Errorf("push %s: the registry has no such repository or project; create it there first: %w", tagged, err)
	case err != nil:
		return image.Summary{}, fmt.Errorf("push %s: %w", tagged, c.Explain(ref, err))
	}
	return stored.Tree.Summary(tagged), nil
}

func (c *Client) push(ctx context.Context, from *image.Reader, tree image.Tree, to name.Reference, report func(done, total int64)) error {
	pusher, err := ggcrremote.NewPusher(c.Options(ctx)...)
	if err != nil {
		return err
	}
	counter := &download.Counter{Total: totalSize(tree.Blobs), Report: report}
	group, uploading := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for _, blob := range tree.Blobs {
		group.Go(func() error {
			outgoing := &outgoingBlob{blob: blob, from: from, counter: counter}
			layer, err := partial.CompressedToLayer(outgoing)
			if err != nil {
				return err
			}
			if err := pusher.Upload(uploading, to.Context(), layer); err != nil {
				return err
			}
			outgoing.reach(blob.Size)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, document := range tree.Manifests[:len(tree.Manifests)-1] {
		if err := pusher.Put(ctx, to.Context().Digest(document.Descriptor.Digest.String()), rawManifest(document)); err != nil {
			return err
		}
	}
	return pusher.Put(ctx, to, rawManifest(tree.Root()))
}

type rawManifest image.Document

func (m rawManifest) RawManifest() ([]byte, error)        { return m.Content, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return m.Descriptor.MediaType, nil }

// outgoingBlob is a stored blob as the registry library takes it, which opens it again for each try.
type outgoingBlob struct {
	blob    v1.Descriptor
	from    *image.Reader
	counter *download.Counter

	mu      sync.Mutex
	counted int64
}

func (b *outgoingBlob) Digest() (v1.Hash, error)            { return b.blob.Digest, nil }
func (b *outgoingBlob) Size() (int64, error)                { return b.blob.Size, nil }
func (b *outgoingBlob) MediaType() (types.MediaType, error) { return b.blob.MediaType, nil }

func (b *outgoingBlob) Compressed() (io.ReadCloser, error) {
	content, err := b.from.Open(b.blob)
	if err != nil {
		return nil, fmt.Errorf("the stored image is %w", err)
	}
	return &outgoingReader{ReadCloser: content, blob: b}, nil
}

// reach counts no byte twice.
func (b *outgoingBlob) reach(offset int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if offset > b.counted {
		b.counter.Add(offset - b.counted)
		b.counted = offset
	}
}

type outgoingReader struct {
	io.ReadCloser
	blob   *outgoingBlob
	offset int64
}

func (r *outgoingReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.offset += int64(n)
	r.blob.reach(r.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the stored image is %w", err)
	}
	return n, err
}
