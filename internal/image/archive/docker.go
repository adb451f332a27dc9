package archive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
)

// dockerImages reads what `docker save` wrote before Docker 25, and Podman still does.
func (m *members) dockerImages() ([]image.Named, error) {
	var entries tarball.Manifest
	if err := m.decode(dockerFile, &entries); err != nil {
		return nil, err
	}
	var found collection
	for _, entry := range entries {
		tree, err := m.dockerTree(entry)
		if err != nil {
			return nil, err
		}
		names := entry.RepoTags
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			if err := found.add(name, tree); err != nil {
				return nil, err
			}
		}
	}
	return found.images, nil
}

// dockerTree makes the manifest that this format lacks.
func (m *members) dockerTree(entry tarball.Descriptor) (_ image.Tree, err error) {
	var config v1.ConfigFile
	if err := m.decode(entry.Config, &config); err != nil {
		return image.Tree{}, err
	}
	if len(entry.Layers) != len(config.RootFS.DiffIDs) {
		return image.Tree{}, damaged("%s and %q list different numbers of layers", dockerFile, entry.Config)
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: []v1.Descriptor{}}
	if manifest.Config, err = m.find(entry.Config); err != nil {
		return image.Tree{}, err
	}
	manifest.Config.MediaType = types.OCIConfigJSON
	for i, name := range entry.Layers {
		layer, err := m.dockerLayer(name, config.RootFS.DiffIDs[i])
		if err != nil {
			return image.Tree{}, err
		}
		manifest.Layers = append(manifest.Layers, layer)
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return image.Tree{}, err
	}
	root, err := m.store.AddBlob(bytes.NewReader(text))
	if err != nil {
		return image.Tree{}, err
	}
	root.MediaType = types.OCIManifestSchema1
	return image.ReadTree(root, image.TreeSource{Open: m.store.Open})
}

// dockerLayer checks a layer against the digest of its uncompressed form, which is all that the archive tells.
func (m *members) dockerLayer(name string, diffID v1.Hash) (v1.Descriptor, error) {
	layer, err := m.find(name)
	if err != nil || layer.Digest == diffID {
		layer.MediaType = types.OCIUncompressedLayer
		return layer, err
	}
	plain := image.NewDigester()
	if err := m.store.CopyTar(plain, layer); err != nil || plain.Digest() != diffID {
		return layer, damaged("%q does not match its digest", name)
	}
	content, err := m.store.Open(layer)
	if err != nil {
		return layer, err
	}
	defer content.Close()
	const gzipStart = 0x1f
	var first [1]byte
	if _, err := io.ReadFull(content, first[:]); err != nil {
		return layer, fmt.Errorf("read %q: %w", name, err)
	}
	if layer.MediaType = types.OCILayerZStd; first[0] == gzipStart {
		layer.MediaType = types.OCILayer
	}
	return layer, nil
}
