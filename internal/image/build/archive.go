package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
)

// unpack takes a container image from an archive in the context. Its blobs wait in the store, which
// frees them after the build.
func (b *builder) unpack(ctx context.Context, c *container) error {
	content, err := b.openArchive(c.Archive)
	if err != nil {
		return err
	}
	defer content.Close()
	images, err := archive.Read(ctx, b.writer, content)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Archive, err)
	}
	chosen, err := pickImage(images, c.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Archive, err)
	}
	c.open = b.writer.Open
	return c.choose(b.Architectures, chosen.Root(), origin{open: b.writer.Open, document: func(digest v1.Hash) (image.Document, error) {
		i := slices.IndexFunc(chosen.Manifests, func(d image.Document) bool { return d.Descriptor.Digest == digest })
		if i < 0 {
			return image.Document{}, fmt.Errorf("%s lacks %s", c.Archive, digest)
		}
		return chosen.Manifests[i], nil
	}})
}

func (b *builder) openArchive(name string) (io.ReadCloser, error) {
	found, err := b.folder.whole().find(name)
	if err != nil {
		return nil, err
	}
	if len(found.files) == 0 || len(found.dirs) > 0 {
		return nil, fmt.Errorf("%s is not a file in the context", name)
	}
	return found.files[0].open()
}

// pickImage takes the image of that name, or else the only one.
func pickImage(images []image.Named, name string) (image.Tree, error) {
	wanted, _ := image.NormalizeName(name)
	alone := true
	for _, img := range images {
		if own, err := image.NormalizeName(img.Name); err == nil && own == wanted {
			return img.Tree, nil
		}
		alone = alone && img.Tree.Root().Descriptor.Digest == images[0].Tree.Root().Descriptor.Digest
	}
	if !alone {
		return image.Tree{}, errors.New("it holds several images, and none of that name")
	}
	return images[0].Tree, nil
}
