package archive

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

const (
	// fullNameAnnotation is where Docker and containerd put the name, with only the tag in the usual place.
	fullNameAnnotation = "io.containerd.image.name"
	// subjectAnnotation marks a signature that Docker saves beside an image.
	subjectAnnotation = "io.containerd.manifest.subject"
)

// layoutImages reads an OCI layout.
func (m *members) layoutImages() ([]image.Named, error) {
	if m.record != nil && m.record.Index != m.files[indexFile].Digest.String() {
		return nil, damaged("%s does not match its digest", indexFile)
	}
	var index v1.IndexManifest
	if err := m.decode(indexFile, &index); err != nil {
		return nil, err
	}
	var found collection
	for _, entry := range index.Manifests {
		if entry.Annotations[subjectAnnotation] != "" {
			continue
		}
		name := cmp.Or(entry.Annotations[fullNameAnnotation], entry.Annotations[image.NameAnnotation])
		// A tag alone, or a digest, is no name.
		if !strings.ContainsAny(name, ":/") || strings.Contains(name, "@") {
			name = ""
		}
		tree, err := m.layoutTree(entry)
		if err != nil {
			return nil, fmt.Errorf("image %q: %w", cmp.Or(name, entry.Digest.String()), err)
		}
		if err := found.add(name, tree); err != nil {
			return nil, err
		}
	}
	return found.images, nil
}

func (m *members) layoutTree(root v1.Descriptor) (image.Tree, error) {
	tree, err := image.ReadTree(root, image.TreeSource{
		Open: func(blob v1.Descriptor) (io.ReadCloser, error) {
			if err := m.require(blob); err != nil {
				return nil, err
			}
			return m.store.Open(blob)
		},
		// Docker saves an index whole, and only the platforms that it has.
		Keep: func(entry v1.Descriptor) bool { return m.record != nil || m.has(blobPath(entry.Digest)) },
	})
	if err != nil {
		return image.Tree{}, err
	}
	for _, blob := range tree.Blobs {
		if err := m.require(blob); err != nil {
			return image.Tree{}, err
		}
	}
	return tree, nil
}

// require looks in the archive alone, so that what loads here loads anywhere.
func (m *members) require(blob v1.Descriptor) error {
	found, err := m.find(blobPath(blob.Digest))
	if err == nil && (found.Digest != blob.Digest || found.Size != blob.Size) {
		return damaged("%s does not match its digest and size", blobPath(blob.Digest))
	}
	return err
}
