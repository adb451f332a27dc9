package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

const (
	// maxImages and maxDocuments bound what is held in memory.
	maxImages    = 1000
	maxDocuments = 32 << 20
)

// ErrNoImage is the error for an archive that lists no image.
var ErrNoImage = errors.New("it holds no image")

// Load puts the images of an archive in the store: all of them, or none. A name
// that is not empty replaces that of the archive's only image.
func Load(ctx context.Context, store *image.Store, in io.Reader, name string) (_ []image.Summary, err error) {
	w, err := store.NewWriter()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()

	images, err := Read(ctx, w, in)
	if err != nil {
		return nil, err
	}
	if images, err = withNames(images, name); err != nil {
		return nil, err
	}
	for _, img := range images {
		if err := w.Check(ctx, img); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return w.Adopt(images...)
}

// Read adds an archive's blobs to the store, and returns its images, of which there is at
// least one. It names none of them in the store, and the archive need not have either.
func Read(ctx context.Context, w *image.Writer, in io.Reader) ([]image.Named, error) {
	contents, err := Scan(ctx, in, func(content io.Reader, _ int64) (Blob, error) {
		blob, err := w.AddBlob(content)
		return Blob{Digest: blob.Digest, Size: blob.Size, Open: func() (io.ReadCloser, error) { return w.Open(blob) }}, err
	})
	if err != nil {
		return nil, err
	}
	return contents.trees(w.Has)
}

// trees returns the images. The receiver of an update must have the layers that it leaves out.
func (c *Contents) trees(receiverHas func(v1.Descriptor) bool) ([]image.Named, error) {
	var images []image.Named
	var documents int64
	err := c.Images(func(name string, root Blob) error {
		tree, err := c.tree(root.descriptor(), receiverHas)
		if err != nil {
			return err
		}
		images = append(images, image.Named{Name: name, Tree: tree})
		if documents += tree.DocumentsSize(); len(images) > maxImages || documents > maxDocuments {
			return fmt.Errorf("the archive has more than %d images, or %d MiB of manifests and configurations; save them in several", maxImages, maxDocuments>>20)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(images) == 0 {
		return nil, ErrNoImage
	}
	return images, nil
}

func (c *Contents) tree(root v1.Descriptor, receiverHas func(v1.Descriptor) bool) (image.Tree, error) {
	tree, err := image.ReadTree(root, image.TreeSource{
		Open: func(blob v1.Descriptor) (io.ReadCloser, error) {
			found, err := c.require(blob)
			if err != nil {
				return nil, err
			}
			return found.Open()
		},
		// Docker saves an index whole, and only the platforms that it has.
		Keep: func(entry v1.Descriptor) bool { return c.record != nil || c.blobs[entry.Digest].Open != nil },
	})
	if err != nil {
		return image.Tree{}, err
	}
	for _, blob := range tree.Blobs {
		if _, present := c.blobs[blob.Digest]; !present && c.record != nil && len(c.record.Needs) > 0 {
			if !receiverHas(blob) {
				return image.Tree{}, lacksPredecessor(c.record.Needs)
			}
		} else if _, err := c.require(blob); err != nil {
			return image.Tree{}, err
		}
	}
	return tree, nil
}

// withNames gives each image its name as the store spells it, and each name once.
func withNames(images []image.Named, only string) ([]image.Named, error) {
	var named []image.Named
	meanings := map[string]string{}
	for _, img := range images {
		digest := img.Tree.Root().Descriptor.Digest.String()
		if only == "" && img.Name == "" {
			return nil, fmt.Errorf("its image %.19s has no name; save that by name, or alone and give it one with --tag", digest)
		}
		name, err := image.NormalizeName(cmp.Or(only, img.Name))
		if err != nil {
			return nil, err
		}
		switch earlier, taken := meanings[name]; {
		case !taken:
			meanings[name] = digest
			named = append(named, image.Named{Name: name, Tree: img.Tree})
		case earlier != digest && only != "":
			return nil, errors.New("it holds several images, and --tag can name only one")
		case earlier != digest:
			return nil, fmt.Errorf("it holds two different images called %s; save them apart", name)
		}
	}
	return named, nil
}
