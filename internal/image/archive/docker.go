package archive

import (
	"bufio"
	"encoding/json"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
)

// HasDockerFormat reports whether DockerImages has anything to read. Docker 25 and later write both formats.
func (c *Contents) HasDockerFormat() bool { return c.has(dockerFile) }

// DockerImages visits each image in the format of `docker save` before Docker 25, which Podman still writes.
func (c *Contents) DockerImages(visit Visitor) error {
	var entries tarball.Manifest
	if err := c.decode(dockerFile, &entries); err != nil {
		return err
	}
	for _, entry := range entries {
		root, err := c.dockerManifest(entry)
		if err != nil {
			return err
		}
		names := entry.RepoTags
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			if err := visit(name, root); err != nil {
				return err
			}
		}
	}
	return nil
}

// dockerManifest makes the manifest that this format lacks. Layers stay as they are, compressed or not.
func (c *Contents) dockerManifest(entry tarball.Descriptor) (Blob, error) {
	var settings struct{ RootFS v1.RootFS }
	if err := c.decode(entry.Config, &settings); err != nil {
		return Blob{}, err
	}
	if len(entry.Layers) != len(settings.RootFS.DiffIDs) {
		return Blob{}, damaged("%s and %q list different numbers of layers", dockerFile, entry.Config)
	}
	config, _ := c.find(entry.Config) // decode has found it
	config.MediaType = types.OCIConfigJSON
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config.descriptor(), Layers: []v1.Descriptor{}}
	for i, name := range entry.Layers {
		layer, err := c.dockerLayer(name, settings.RootFS.DiffIDs[i])
		if err != nil {
			return Blob{}, err
		}
		manifest.Layers = append(manifest.Layers, layer.descriptor())
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return Blob{}, err
	}
	root := NewBlob(manifest.MediaType, text)
	c.blobs[root.Digest] = root
	return root, nil
}

// dockerLayer checks a layer against the digest of its uncompressed form, which is all that the archive tells.
func (c *Contents) dockerLayer(name string, diffID v1.Hash) (Blob, error) {
	layer, err := c.find(name)
	if err != nil || layer.Digest == diffID {
		layer.MediaType = types.OCIUncompressedLayer
		return layer, err
	}
	content, err := layer.Open()
	if err != nil {
		return layer, err
	}
	defer content.Close()
	buffered := bufio.NewReaderSize(content, bufferSize)
	layer.MediaType = image.LayerType(buffered)
	plain, err := image.Decompress(buffered)
	if err != nil {
		return layer, damaged("%q does not match its digest", name)
	}
	defer plain.Close()
	if digest, _, err := v1.SHA256(plain); err != nil || digest != diffID {
		return layer, damaged("%q does not match its digest", name)
	}
	return layer, nil
}
