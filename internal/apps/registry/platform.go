package registry

import (
	"encoding/json"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/apps/embedded"
)

func poolOf(images ...embedded.Image) embedded.Pool {
	pool := embedded.Pool{}
	for _, img := range images {
		pool.Add(img.Manifests...)
		pool.Add(img.Blobs...)
	}
	return pool
}

// variants describes each manifest of the image that is present and can run.
func variants(img embedded.Image) ([]v1.Descriptor, error) {
	var found []v1.Descriptor
	pool := poolOf(img)
	for _, blob := range img.Manifests {
		if blob.MediaType.IsIndex() {
			continue
		}
		manifest, err := embedded.Decode[v1.Manifest](blob)
		if err != nil {
			return nil, fmt.Errorf("image %s: %w", img.Name(), err)
		}
		config, present := pool[manifest.Config.Digest]
		if !present {
			continue
		}
		platform, err := embedded.Decode[v1.Platform](config)
		if err != nil {
			return nil, fmt.Errorf("the configuration of image %s: %w", img.Name(), err)
		}
		if platform.Architecture != "" && platform.Architecture != "unknown" {
			found = append(found, v1.Descriptor{MediaType: blob.MediaType, Digest: blob.Digest, Size: blob.Size, Platform: &platform})
		}
	}
	return found, nil
}

func platformOf(variant v1.Descriptor) string {
	return variant.Platform.OS + "/" + variant.Platform.Architecture
}

// Platforms lists those that the image can run on, such as linux/amd64.
func Platforms(img embedded.Image) ([]string, error) {
	found, err := variants(img)
	var platforms []string
	for _, variant := range found {
		platforms = append(platforms, platformOf(variant))
	}
	slices.Sort(platforms)
	return slices.Compact(platforms), err
}

// Union leaves one image of each name. Where several have a name, the last one for each platform
// counts, and an index is made if no one of them has all platforms.
func Union(images []embedded.Image) ([]embedded.Image, error) {
	var names []string
	byName := map[string][]embedded.Image{}
	for _, img := range images {
		name := recordName(img)
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], img)
	}
	var united []embedded.Image
	for _, name := range names {
		img, err := unite(byName[name])
		if err != nil {
			return nil, err
		}
		united = append(united, img)
	}
	return united, nil
}

func unite(namesakes []embedded.Image) (embedded.Image, error) {
	if len(namesakes) == 1 {
		return namesakes[0], nil
	}
	pool := poolOf(namesakes...)
	var chosen []v1.Descriptor
	root, oneRoot := namesakes[len(namesakes)-1].Digest(), true
	for _, img := range slices.Backward(namesakes) {
		found, err := variants(img)
		if err != nil {
			return img, err
		}
		found = slices.DeleteFunc(found, func(variant v1.Descriptor) bool {
			return slices.ContainsFunc(chosen, func(other v1.Descriptor) bool { return platformOf(other) == platformOf(variant) })
		})
		oneRoot = oneRoot && (len(found) == 0 || img.Digest() == root)
		chosen = append(found, chosen...)
	}
	if !oneRoot {
		index, err := newIndex(types.OCIImageIndex, chosen)
		if err != nil {
			return namesakes[0], err
		}
		pool.Add(index)
		root = index.Digest
	}
	return pool.Image(namesakes[0], root)
}

func newIndex(mediaType types.MediaType, manifests []v1.Descriptor) (embedded.Blob, error) {
	encoded, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: mediaType, Manifests: manifests})
	return embedded.NewBlob(mediaType, encoded), err
}
