package embedded

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// NameAnnotation holds an image's full name in the index of an OCI archive.
const NameAnnotation = "io.containerd.image.name"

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

// images prefers the OCI form, which keeps digests. Docker writes both forms into one archive.
func (e tarEntries) images() ([]Image, error) {
	index, hasOCI := e["index.json"]
	list, hasDocker := e["manifest.json"]
	var images []Image
	err := errNoArchive
	if hasOCI {
		images, err = e.fromOCI(index)
	}
	if hasDocker && (err != nil || slices.ContainsFunc(images, func(img Image) bool { return img.Repository == "" })) {
		images, err = e.fromDocker(list)
	}
	switch {
	case errors.Is(err, errNoArchive):
		return nil, fmt.Errorf("it is cut short, or %w", err)
	case err != nil:
		return nil, fmt.Errorf("the archive is damaged (%w): save or copy it again", err)
	case len(images) == 0:
		return nil, errors.New("the archive holds no image")
	}
	return images, nil
}

func (e tarEntries) fromOCI(file Blob) ([]Image, error) {
	index, err := Decode[v1.IndexManifest](file)
	if err != nil {
		return nil, fmt.Errorf("index.json: %w", err)
	}
	pool := Pool{}
	for _, blob := range e {
		pool.Add(blob)
	}
	var images []Image
	for _, entry := range index.Manifests {
		// Signatures and attestations are listed beside the image that they are about.
		if entry.Annotations["io.containerd.manifest.subject"] != "" {
			continue
		}
		var named Image
		// The standard annotation often holds a tag alone.
		if name := cmp.Or(entry.Annotations[NameAnnotation], entry.Annotations["org.opencontainers.image.ref.name"]); strings.ContainsAny(name, ":/") {
			named, _ = Tagged(name) // what is no tag leaves the image without a name
		}
		img, err := pool.Image(named, entry.Digest)
		if err != nil {
			return nil, err
		}
		images = append(images, img)
	}
	return images, nil
}

func (e tarEntries) fromDocker(file Blob) ([]Image, error) {
	list, err := Decode[tarball.Manifest](file)
	if err != nil {
		return nil, fmt.Errorf("manifest.json: %w", err)
	}
	var images []Image
	for _, entry := range list {
		img, err := e.dockerImage(entry)
		if err != nil {
			return nil, err
		}
		if len(entry.RepoTags) == 0 {
			images = append(images, img)
		}
		for _, tag := range entry.RepoTags {
			named, err := Tagged(tag)
			if err != nil {
				return nil, err
			}
			named.Manifests, named.Blobs = img.Manifests, img.Blobs
			images = append(images, named)
		}
	}
	return images, nil
}

// dockerImage makes the manifest that this form lacks. Layers stay as they are, compressed or not.
func (e tarEntries) dockerImage(entry tarball.Descriptor) (Image, error) {
	config, found := e[path.Clean(entry.Config)]
	if !found {
		return Image{}, fmt.Errorf("%q is missing", entry.Config)
	}
	settings, err := Decode[struct{ RootFS v1.RootFS }](config)
	if err != nil {
		return Image{}, fmt.Errorf("%q: %w", entry.Config, err)
	} else if len(settings.RootFS.DiffIDs) != len(entry.Layers) {
		return Image{}, fmt.Errorf("%q is for another number of layers", entry.Config)
	}
	pool := Pool{config.Digest: config}
	manifest := v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: []v1.Descriptor{},
		Config: v1.Descriptor{MediaType: types.OCIConfigJSON, Digest: config.Digest, Size: config.Size},
	}
	for i, name := range entry.Layers {
		layer, found := e[path.Clean(name)]
		if !found {
			return Image{}, fmt.Errorf("%q is missing", name)
		}
		mediaType, err := layerType(layer)
		if err != nil {
			return Image{}, err
		} else if mediaType == types.OCIUncompressedLayer && layer.Digest != settings.RootFS.DiffIDs[i] {
			return Image{}, fmt.Errorf("%q does not match its digest", name)
		}
		pool.Add(layer)
		manifest.Layers = append(manifest.Layers, v1.Descriptor{MediaType: mediaType, Digest: layer.Digest, Size: layer.Size})
	}
	encoded, err := json.Marshal(manifest)
	if err != nil {
		return Image{}, err
	}
	root := NewBlob(manifest.MediaType, encoded)
	pool.Add(root)
	return pool.Image(Image{}, root.Digest)
}

func layerType(layer Blob) (types.MediaType, error) {
	content, err := layer.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	magic, err := io.ReadAll(io.LimitReader(content, int64(len(zstdMagic))))
	switch {
	case strings.HasPrefix(string(magic), gzipMagic):
		return types.OCILayer, err
	case string(magic) == zstdMagic:
		return types.OCILayerZStd, err
	}
	return types.OCIUncompressedLayer, err
}
