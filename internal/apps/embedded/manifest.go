package embedded

import (
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// blobSource is a [Pool], or the files of an application image.
type blobSource interface {
	has(v1.Hash) bool
	blob(v1.Hash) (Blob, error)
}

// document has what is needed of both manifests and indexes.
type document struct {
	SchemaVersion int             `json:"schemaVersion"`
	MediaType     types.MediaType `json:"mediaType"`
	Manifests     []v1.Descriptor `json:"manifests"`
	Config        v1.Descriptor   `json:"config"`
	Layers        []v1.Descriptor `json:"layers"`
}

// addManifest puts a manifest before all that it leads to.
func addManifest(from blobSource, img *Image, digest v1.Hash) error {
	if slices.ContainsFunc(img.Manifests, hasDigest(digest)) {
		return nil
	}
	file, err := from.blob(digest)
	if err != nil {
		return err
	}
	doc, err := readDocument(file)
	if err != nil {
		return fmt.Errorf("manifest %s: %w", digest, err)
	}
	if doc.MediaType.IsIndex() {
		err = addPresent(from, img, doc.Manifests)
	} else {
		err = addBlobs(from, img, append([]v1.Descriptor{doc.Config}, doc.Layers...))
	}
	img.Manifests = slices.Insert(img.Manifests, 0, Blob{Digest: digest, Size: file.Size, MediaType: doc.MediaType, Open: file.Open})
	return err
}

func readDocument(file Blob) (document, error) {
	doc, err := Decode[document](file)
	switch {
	case err != nil:
		return doc, err
	case doc.SchemaVersion != 2:
		return doc, fmt.Errorf("it has schema version %d, and container runtimes read only 2", doc.SchemaVersion)
	// OCI lets a document leave its type out.
	case doc.MediaType == "" && doc.Manifests != nil:
		doc.MediaType = types.OCIImageIndex
	case doc.MediaType == "":
		doc.MediaType = types.OCIManifestSchema1
	}
	return doc, nil
}

// addPresent skips the manifests of an index that were left out, being for other platforms.
func addPresent(from blobSource, img *Image, manifests []v1.Descriptor) error {
	found := false
	for _, manifest := range slices.Backward(manifests) {
		if !from.has(manifest.Digest) {
			continue
		}
		found = true
		if err := addManifest(from, img, manifest.Digest); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("all %d manifests of its index are missing", len(manifests))
	}
	return nil
}

func addBlobs(from blobSource, img *Image, blobs []v1.Descriptor) error {
	for _, blob := range blobs {
		keptElsewhere := len(blob.URLs) > 0 && !from.has(blob.Digest)
		if keptElsewhere || slices.ContainsFunc(img.Blobs, hasDigest(blob.Digest)) {
			continue
		}
		file, err := from.blob(blob.Digest)
		if err != nil {
			return err
		}
		if file.Size != blob.Size {
			return fmt.Errorf("blob %s has %d bytes, and its manifest says %d", blob.Digest, file.Size, blob.Size)
		}
		img.Blobs = append(img.Blobs, Blob{Digest: blob.Digest, Size: file.Size, MediaType: blob.MediaType, Open: file.Open})
	}
	return nil
}

func hasDigest(digest v1.Hash) func(Blob) bool {
	return func(blob Blob) bool { return blob.Digest == digest }
}
