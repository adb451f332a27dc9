package build

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/internal/image/download"
)

const maxParallel = 4

// container is a container image to embed. Its name is looked up once, so that all architectures
// agree on what it means.
type container struct {
	scan.Found
	digest v1.Hash
	// parts has an entry for each architecture that needs the image.
	parts map[string]*parts
	// downloads is empty for an image from an archive. Once they are fetched, open reads any blob.
	downloads []download.File
	open      func(v1.Descriptor) (io.ReadCloser, error)
	err       error
}

func containersOf(variants []*variant) []*container {
	var containers []*container
	for _, v := range variants {
		for _, found := range v.wanted {
			i := slices.IndexFunc(containers, func(c *container) bool { return c.Name == found.Name })
			if i < 0 {
				i, containers = len(containers), append(containers, &container{Found: found, parts: map[string]*parts{}})
			}
			containers[i].parts[v.arch] = &parts{}
			containers[i].Mentioned = containers[i].Mentioned && found.Mentioned
		}
	}
	return containers
}

// fetch puts the blobs in the cache, and starts on them only once every name has been found.
func (b *builder) fetch(ctx context.Context, containers []*container, cache *download.Cache) error {
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for _, c := range containers {
		group.Go(func() error {
			if c.Archive != "" {
				c.err = b.unpack(ctx, c)
			} else {
				c.err = b.locate(ctx, c, cache)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, c := range containers {
		// It may be no image after all, or one for a feature that is off.
		if c.err != nil && c.Mentioned {
			b.warn(c.NotEmbedded(c.err))
			c.err, c.parts, c.downloads = nil, nil, nil
		}
	}
	if err := failures(containers); err != nil {
		return err
	}

	var blobs []download.File
	for _, c := range containers {
		blobs = append(blobs, c.downloads...)
	}
	if err := cache.Fetch(ctx, blobs, image.StepProgress(b.Progress, "fetching container images")); err == nil {
		return nil
	}
	// That stopped at the first failure. Going on image by image finds all of them.
	for _, c := range containers {
		if c.err = cache.Fetch(ctx, c.downloads, image.StepProgress(b.Progress, "fetching "+c.Name)); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return failures(containers)
}

func failures(containers []*container) error {
	var lines []string
	for _, c := range containers {
		if c.err != nil {
			lines = append(lines, fmt.Sprintf("  %s (in %s): %v", c.Name, c.Place, c.err))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d container images cannot be fetched; to leave one out, list it in %s:\n%w", len(lines), len(containers), scan.IgnoreFile, joinLines(lines))
}

func (b *builder) locate(ctx context.Context, c *container, cache *download.Cache) error {
	name := c.Name
	if digest, pinned := b.Pins[name]; pinned {
		name += "@" + digest
	}
	found, err := b.Registries.Locate(ctx, name)
	if err != nil {
		return err
	}
	err = c.choose(b.Architectures, image.Document{Descriptor: found.Root.Descriptor, Content: found.Root.Manifest}, origin{
		document: func(digest v1.Hash) (image.Document, error) {
			manifest, err := found.Manifest(ctx, digest)
			if err != nil {
				return image.Document{}, err
			}
			return image.Document{Descriptor: manifest.Descriptor, Content: manifest.Manifest}, nil
		},
		open: func(blob v1.Descriptor) (io.ReadCloser, error) { return found.Blob(blob).Open(ctx) },
	})
	for _, p := range c.parts {
		for _, blob := range p.blobs {
			c.downloads = append(c.downloads, found.Blob(blob))
		}
	}
	c.open = func(blob v1.Descriptor) (io.ReadCloser, error) { return os.Open(cache.Path(blob.Digest)) }
	return err
}

// choose fills in the parts for each architecture that needs the image.
func (c *container) choose(archs []string, root image.Document, from origin) error {
	c.digest = root.Descriptor.Digest
	for _, arch := range archs {
		p, needed := c.parts[arch]
		if !needed {
			continue
		}
		if err := p.add(from, root, arch); err != nil {
			return err
		}
		if len(p.manifests) == 0 {
			return fmt.Errorf("it has no image for linux/%s, only for [%s]", arch, strings.Join(p.others, ", "))
		}
	}
	return nil
}
