package remote

import (
	"context"
	"errors"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway/slipway/internal/image/download"
)

// Located is an image on its registry, or on a mirror of that.
type Located struct {
	// Root is the manifest or index that the name leads to.
	Root *ggcrremote.Descriptor

	client     *Client
	ref        name.Reference
	repository *download.Repository
}

// Locate finds the first place that has an image, for a caller that chooses among its parts.
func (c *Client) Locate(ctx context.Context, name string) (*Located, error) {
	ref, err := c.Reference(name)
	if err != nil {
		return nil, err
	}
	sources, err := c.sources(ref)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, from := range sources {
		repository, root, err := c.open(ctx, from)
		if err == nil {
			return &Located{Root: root, client: c, ref: from.ref, repository: repository}, nil
		}
		failures = append(failures, c.Explain(from.ref, err))
	}
	return nil, errors.Join(failures...)
}

// Manifest fetches an entry of an index, and checks its digest.
func (l *Located) Manifest(ctx context.Context, digest v1.Hash) (*ggcrremote.Descriptor, error) {
	found, err := l.repository.Manifest(ctx, l.ref.Context().Digest(digest.String()))
	return found, l.client.Explain(l.ref, err)
}

// Blob is a layer or a configuration.
func (l *Located) Blob(blob v1.Descriptor) download.File { return l.repository.Blob(blob) }
