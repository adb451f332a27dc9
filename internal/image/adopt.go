package image

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Named is an image and the name that it has, or is to have, in a store.
type Named struct {
	Name string
	Tree Tree
}

// Summary describes the image.
func (n Named) Summary() Summary { return n.Tree.Summary(n.Name) }

// AddBlob stores content under the digest that it turns out to have.
func (w *Writer) AddBlob(content io.Reader) (v1.Descriptor, error) {
	return w.store.writeBlob("", func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
}

// Has reports whether a blob is there and sound, for which it reads it.
func (w *Writer) Has(blob v1.Descriptor) bool {
	r, err := w.Open(blob)
	if err != nil {
		return false
	}
	defer r.Close()
	size, err := io.Copy(io.Discard, r)
	return err == nil && size == blob.Size
}

// Adopt names images whose Blobs have been added: all of them, or none. Each
// replaces as a whole what its name meant before.
func (w *Writer) Adopt(images ...Named) ([]Summary, error) {
	var entries []v1.Descriptor
	var summaries []Summary
	for _, img := range images {
		name, err := NormalizeName(img.Name)
		if err != nil {
			return nil, err
		}
		if err := w.complete(img.Tree); err != nil {
			return nil, fmt.Errorf("image %s: %w", name, err)
		}
		entries = append(entries, withName(img.Tree.Root().Descriptor, name))
		summaries = append(summaries, img.Tree.Summary(name))
	}
	err := w.store.updateIndex(func(index *v1.IndexManifest) error {
		for _, entry := range entries {
			setEntry(index, entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return summaries, nil
}

// complete adds a tree's manifests to its blobs.
func (w *Writer) complete(tree Tree) error {
	for _, blob := range tree.Blobs {
		info, err := os.Stat(w.store.blobPath(blob.Digest))
		if err != nil {
			return err
		}
		if info.Size() != blob.Size {
			return fmt.Errorf("the blob %s has %d bytes, and its manifest says %d", blob.Digest, info.Size(), blob.Size)
		}
	}
	for _, document := range tree.Manifests {
		_, err := w.store.writeBlob(document.Descriptor.MediaType, func(out io.Writer) error {
			_, err := out.Write(document.Content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func withName(root v1.Descriptor, name string) v1.Descriptor {
	root.Annotations = map[string]string{NameAnnotation: name}
	return root
}

func setEntry(index *v1.IndexManifest, entry v1.Descriptor) {
	if i := slices.IndexFunc(index.Manifests, isNamed(nameOf(entry))); i >= 0 {
		index.Manifests[i] = entry
	} else {
		index.Manifests = append(index.Manifests, entry)
	}
}

// Check reads the layers of an image whose Blobs have been added, and returns
// why its files could not be used. A node image's are left to the engine.
func (w *Writer) Check(ctx context.Context, img Named) error {
	if img.Summary().Type == TypeNode {
		return nil
	}
	stored := storedImage{name: img.Name, variants: img.Tree.variants}
	for _, v := range stored.variants {
		list := w.store.scanLayers
		// The next apply would decompress these very layers again.
		if img.Summary().Type == TypeBase && v.arch == runtime.GOARCH {
			list = func(ctx context.Context, layers []v1.Descriptor) (listings, error) {
				return w.store.unpackLayers(ctx, layers, nil)
			}
		}
		if _, err := w.store.payload(ctx, stored, v.arch, list); err != nil {
			return err
		}
	}
	return nil
}

// Unpack returns the files of an image whose Blobs have been added, and which needs no name in
// the store. They can be read until the writer is closed.
func (w *Writer) Unpack(ctx context.Context, img Named, arch string) (*Payload, error) {
	return w.store.payload(ctx, storedImage{name: img.Name, variants: img.Tree.variants}, arch,
		func(ctx context.Context, layers []v1.Descriptor) (listings, error) {
			return w.store.unpackLayers(ctx, layers, nil)
		})
}
