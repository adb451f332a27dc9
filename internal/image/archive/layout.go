package archive

import (
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

const (
	// FullNameAnnotation is where Docker and containerd put the name, with only the tag in the usual place.
	FullNameAnnotation = "io.containerd.image.name"
	// subjectAnnotation marks a signature that Docker saves beside an image.
	subjectAnnotation = "io.containerd.manifest.subject"
)

// layoutImages reads an OCI layout.
func (c *Contents) layoutImages(visit Visitor) error {
	if c.record != nil && c.record.Index != c.files[indexFile].Digest.String() {
		return damaged("%s does not match its digest", indexFile)
	}
	var index v1.IndexManifest
	if err := c.decode(indexFile, &index); err != nil {
		return err
	}
	for _, entry := range index.Manifests {
		if entry.Annotations[subjectAnnotation] != "" {
			continue
		}
		name := cmp.Or(entry.Annotations[FullNameAnnotation], entry.Annotations[image.NameAnnotation])
		// A tag alone, or a digest, is no name.
		if !strings.ContainsAny(name, ":/") || strings.Contains(name, "@") {
			name = ""
		}
		root, err := c.require(entry)
		if err == nil {
			root.MediaType = entry.MediaType
			err = visit(name, root)
		}
		if err != nil {
			return fmt.Errorf("image %q: %w", cmp.Or(name, entry.Digest.String()), err)
		}
	}
	return nil
}

// require looks in the archive alone, so that a whole one that loads here loads anywhere.
func (c *Contents) require(blob v1.Descriptor) (Blob, error) {
	found, ok := c.blobs[blob.Digest]
	switch {
	case blob.Digest.Algorithm != "sha256":
		return found, fmt.Errorf("it lists a blob without a SHA-256 digest (%q)", blob.Digest)
	case !ok:
		return found, missing(blobPath(blob.Digest))
	case found.Size != blob.Size:
		return found, damaged("%s does not match its digest and size", blobPath(blob.Digest))
	}
	return found, nil
}
