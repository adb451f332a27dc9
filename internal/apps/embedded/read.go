package embedded

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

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
	if err := addManifest(f, &img, digest); err != nil {
		return Image{}, fmt.Errorf("the container image %s in %s/ is damaged: %w; build the image again", named.Name(), Dir, err)
	}
	return img, nil
}

func (f files) has(digest v1.Hash) bool {
	if digest.Algorithm != "sha256" {
		return false
	}
	_, ok := f[BlobPath(digest)]
	return ok
}

func (f files) blob(digest v1.Hash) (Blob, error) {
	if digest.Algorithm != "sha256" {
		return Blob{}, fmt.Errorf("%q is not a SHA-256 digest", strings.Trim(digest.String(), ":"))
	}
	file, ok := f[BlobPath(digest)]
	switch {
	case !ok:
		return Blob{}, fmt.Errorf("blob %s is missing", digest)
	case file.SHA256 != digest.Hex:
		return Blob{}, fmt.Errorf("blob %s does not match its digest", digest)
	}
	return Blob{Digest: digest, Size: file.Size, Open: file.Open}, nil
}
