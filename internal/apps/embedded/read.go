package embedded

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
)

const (
	// Dir is the folder of an image that holds its container images.
	Dir = "registry"

	blobsDir        = Dir + "/docker/registry/v2/blobs"
	repositoriesDir = Dir + "/docker/registry/v2/repositories"

	// MaxManifestSize is where registries commonly stop.
	MaxManifestSize = 4 << 20
)

// BlobPath is where an image keeps a blob among its files.
func BlobPath(digest v1.Hash) string {
	return path.Join(blobsDir, digest.Algorithm, digest.Hex[:2], digest.Hex, "data")
}

// Read returns the container images of a payload in order of name: those in Slipway's list, and
// those that are laid out as sealos does it. Their blobs can be opened until the payload is closed.
func Read(payload *image.Payload) ([]Image, error) {
	all := files{}
	for _, file := range payload.Under(Dir) {
		all[file.Path] = file
	}
	listed, err := all.listed()
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", payload.Name, err)
	}
	linked, err := all.linked()
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", payload.Name, err)
	}
	images := slices.Concat(listed, linked)
	slices.SortFunc(images, func(a, b Image) int { return cmp.Compare(a.Name(), b.Name()) })
	return images, nil
}

// files holds what is under Dir, by path.
type files map[string]image.File

// listed returns the images that the list names.
func (f files) listed() ([]Image, error) {
	file, ok := f[ListPath]
	if !ok {
		return nil, nil
	}
	entries, err := ReadList(file)
	if err != nil {
		return nil, err
	}
	var images []Image
	for _, entry := range entries {
		named, err := entry.parse()
		if err != nil {
			return nil, err
		}
		if named, err = f.complete(named, entry.Digest); err != nil {
			return nil, err
		}
		images = append(images, named)
	}
	return images, nil
}

// complete gives an image that has only a name the manifests and blobs that digest leads to.
func (f files) complete(img Image, digest v1.Hash) (Image, error) {
	named := img
	named.Manifests = []Blob{{Digest: digest}}
	if err := f.addManifest(&img, digest); err != nil {
		return Image{}, fmt.Errorf("the container image %s in %s/ is damaged: %w; build the image again", named.Name(), Dir, err)
	}
	return img, nil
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
func (f files) addManifest(img *Image, digest v1.Hash) error {
	if slices.ContainsFunc(img.Manifests, hasDigest(digest)) {
		return nil
	}
	file, err := f.blob(digest)
	if err != nil {
		return err
	}
	doc, err := readDocument(file)
	if err != nil {
		return fmt.Errorf("manifest %s: %w", digest, err)
	}
	if doc.MediaType.IsIndex() {
		err = f.addPresent(img, doc.Manifests)
	} else {
		err = f.addBlobs(img, append([]v1.Descriptor{doc.Config}, doc.Layers...))
	}
	img.Manifests = slices.Insert(img.Manifests, 0, Blob{Digest: digest, Size: file.Size, MediaType: doc.MediaType, Open: file.Open})
	return err
}

func readDocument(file image.File) (document, error) {
	var doc document
	data, err := file.ReadAll(MaxManifestSize)
	if err != nil {
		return doc, err
	}
	if err := json.Unmarshal(data, &doc); err != nil {
		return doc, err
	}
	switch {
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

// addPresent passes over the manifests of an index that were left out, being for other platforms.
func (f files) addPresent(img *Image, manifests []v1.Descriptor) error {
	found := false
	for _, manifest := range slices.Backward(manifests) {
		if !f.has(manifest.Digest) {
			continue
		}
		found = true
		if err := f.addManifest(img, manifest.Digest); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("all %d manifests of its index are missing", len(manifests))
	}
	return nil
}

func (f files) addBlobs(img *Image, blobs []v1.Descriptor) error {
	for _, blob := range blobs {
		keptElsewhere := len(blob.URLs) > 0 && !f.has(blob.Digest)
		if keptElsewhere || slices.ContainsFunc(img.Blobs, hasDigest(blob.Digest)) {
			continue
		}
		file, err := f.blob(blob.Digest)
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

func (f files) has(digest v1.Hash) bool {
	if digest.Algorithm != "sha256" {
		return false
	}
	_, ok := f[BlobPath(digest)]
	return ok
}

func (f files) blob(digest v1.Hash) (image.File, error) {
	if digest.Algorithm != "sha256" {
		return image.File{}, fmt.Errorf("%q is not a SHA-256 digest", strings.Trim(digest.String(), ":"))
	}
	file, ok := f[BlobPath(digest)]
	switch {
	case !ok:
		return file, fmt.Errorf("blob %s is missing", digest)
	case file.SHA256 != digest.Hex:
		return file, fmt.Errorf("blob %s does not match its digest", digest)
	}
	return file, nil
}

func hasDigest(digest v1.Hash) func(Blob) bool {
	return func(blob Blob) bool { return blob.Digest == digest }
}
