// Package embedded reads and writes the container images that an application image carries, under
// registry/ in the storage layout of CNCF distribution.
package embedded

import (
	"fmt"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image/archive"
)

// Image is one container image, with all that a registry needs to serve it.
type Image struct {
	// Host is the registry that the image's name has, such as docker.io. It is empty in an image
	// that sealos built, which does not keep it.
	Host string
	// Repository is the name without host and tag, such as library/nginx.
	Repository string
	// Tag is empty for an image that is named by its digest alone.
	Tag string
	// Manifests starts with the one that the name leads to. An index is kept byte for byte, so that
	// its digest holds, and is followed by those of its manifests that are present.
	Manifests []Blob
	// Blobs are the configurations and layers of the manifests that are present.
	Blobs []Blob
}

// Blob is a manifest, a configuration or a layer.
type Blob archive.Blob

// Digest is the one that the image's name leads to.
func (i Image) Digest() v1.Hash { return i.Manifests[0].Digest }

// Name is the image's full name.
func (i Image) Name() string {
	name := i.Repository
	if i.Host != "" {
		name = i.Host + "/" + name
	}
	if i.Tag == "" {
		return name + "@" + i.Digest().String()
	}
	return name + ":" + i.Tag
}

// Tagged returns an image that has only a name, read with the defaults of the docker command.
func Tagged(name string) (Image, error) {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return Image{}, fmt.Errorf("%q is not an image's name: write one in lower case with a tag, such as shop:1.0", name)
	}
	tagged, ok := reference.TagNameOnly(named).(reference.Tagged)
	if _, pinned := named.(reference.Digested); pinned || !ok {
		return Image{}, fmt.Errorf("%s has a digest, which saving an image does not keep: name it by a tag", name)
	}
	return Image{Host: reference.Domain(named), Repository: reference.Path(named), Tag: tagged.Tag()}, nil
}
