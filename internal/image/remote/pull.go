package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// Pull puts an image in the store for archs, or for all of Linux's if there are none, and fetches
// only the blobs that the store lacks. The architectures that the name has of the same image stay.
// A name of the form NAME:TAG@DIGEST is fetched by its digest and stored under its tag.
// Progress may be nil; calls to it do not overlap.
func (c *Client) Pull(ctx context.Context, store *image.Store, name string, archs []string, progress func(what string, done, total int64)) (image.Summary, error) {
	tagged, _, pinned := strings.Cut(name, "@")
	stored, err := image.NormalizeName(tagged)
	if err != nil {
		return image.Summary{}, err
	}
	if pinned && strings.LastIndex(tagged, ":") <= strings.LastIndex(tagged, "/") {
		return image.Summary{}, fmt.Errorf("%w %q: the store keeps images by tag, so write NAME:TAG@DIGEST", image.ErrInvalidName, name)
	}
	ref, err := c.Reference(name)
	if err != nil {
		return image.Summary{}, err
	}
	sources, err := c.sources(ref)
	if err != nil {
		return image.Summary{}, err
	}
	order := pullOrder{store: store, name: stored, archs: archs, report: image.StepProgress(progress, "pulling "+stored)}
	var failures []error
	for _, from := range sources {
		summary, err := c.pull(ctx, from, order)
		if err == nil || ctx.Err() != nil {
			return summary, err
		}
		failures = append(failures, c.Explain(from.ref, err))
	}
	return image.Summary{}, fmt.Errorf("pull %s: %w", name, errors.Join(failures...))
}

type pullOrder struct {
	store  *image.Store
	name   string
	archs  []string
	report func(done, total int64)
}

func (c *Client) pull(ctx context.Context, from source, order pullOrder) (_ image.Summary, err error) {
	repository, root, err := c.open(ctx, from)
	if err != nil {
		return image.Summary{}, err
	}
	w, err := order.store.NewWriter()
	if err != nil {
		return image.Summary{}, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()

	open := func(blob v1.Descriptor) (io.ReadCloser, error) {
		switch {
		case blob.Digest == root.Digest:
			return io.NopCloser(bytes.NewReader(root.Manifest)), nil
		case w.Has(blob):
		case blob.MediaType.IsConfig():
			if err := fetch(ctx, repository.Blob(blob), w, io.Discard); err != nil {
				return nil, err
			}
		default:
			found, err := repository.Manifest(ctx, from.ref.Context().Digest(blob.Digest.String()))
			if err != nil {
				return nil, err
			}
			return io.NopCloser(bytes.NewReader(found.Manifest)), nil
		}
		return w.Open(blob)
	}
	tree, err := image.ReadTree(root.Descriptor, image.TreeSource{Open: open, Keep: order.keep(w.Reader)})
	if err != nil {
		return image.Summary{}, err
	}
	if err := tree.Require(order.archs); err != nil {
		return image.Summary{}, err
	}
	if err := fetchMissing(ctx, repository, tree.Blobs, w, order.report); err != nil {
		return image.Summary{}, err
	}
	summaries, err := w.Adopt(image.Named{Name: order.name, Tree: tree})
	if err != nil {
		return image.Summary{}, err
	}
	return summaries[0], nil
}

// keep chooses what was asked for, and what the name has already.
func (o pullOrder) keep(stored *image.Reader) func(v1.Descriptor) bool {
	// A name that is absent or damaged has nothing to keep.
	present, _ := stored.Image(o.name, nil)
	wanted := image.ForArchitectures(o.archs)
	return func(entry v1.Descriptor) bool {
		return wanted(entry) || slices.ContainsFunc(present.Tree.Manifests, func(d image.Document) bool { return d.Descriptor.Digest == entry.Digest })
	}
}

func fetchMissing(ctx context.Context, from *download.Repository, blobs []v1.Descriptor, to *image.Writer, report func(done, total int64)) error {
	missing := slices.DeleteFunc(slices.Clone(blobs), to.Has)
	counter := &download.Counter{Total: totalSize(missing), Report: report}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for _, blob := range missing {
		group.Go(func() error { return fetch(ctx, from.Blob(blob), to, counter) })
	}
	return group.Wait()
}

func totalSize(blobs []v1.Descriptor) (total int64) {
	for _, blob := range blobs {
		total += blob.Size
	}
	return total
}

func fetch(ctx context.Context, file download.File, to *image.Writer, meter io.Writer) error {
	content, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	switch _, err := to.AddBlob(io.TeeReader(content, meter)); {
	case errors.Is(err, download.ErrNotFound):
		return fmt.Errorf("the registry has the image, but not %s; push it again", file.Name)
	case err != nil:
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return nil
}
