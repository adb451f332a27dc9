package registry

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/state/records"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type silent struct{}

func (silent) Step(string)                {}
func (silent) Bytes(string, int64, int64) {}

func describe(blob embedded.Blob) v1.Descriptor {
	return v1.Descriptor{MediaType: blob.MediaType, Digest: blob.Digest, Size: blob.Size}
}

// newImage takes a name as the record has it.
func newImage(name, arch string, layers ...string) embedded.Image {
	config := embedded.NewBlob(types.OCIConfigJSON, []byte(`{"os":"linux","architecture":"`+arch+`"}`))
	img := outline(records.ServedImage{Name: name})
	img.Blobs = []embedded.Blob{config}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: describe(config)}
	for _, content := range layers {
		layer := embedded.NewBlob(types.OCILayer, []byte(content))
		img.Blobs, manifest.Layers = append(img.Blobs, layer), append(manifest.Layers, describe(layer))
	}
	img.Manifests = []embedded.Blob{embedded.NewBlob(manifest.MediaType, must(json.Marshal(manifest)))}
	return img
}

// partOfIndex is one architecture's part of an image for two.
func partOfIndex(name, arch string) embedded.Image {
	index := must(newIndex(types.OCIImageIndex, []v1.Descriptor{
		describe(newImage(name, "amd64", "amd64").Manifests[0]), describe(newImage(name, "arm64", "arm64").Manifests[0]),
	}))
	img := newImage(name, arch, arch)
	img.Manifests = append([]embedded.Blob{index}, img.Manifests...)
	return img
}

func list(images ...embedded.Image) []embedded.Image { return images }

// outlines returns the images as a run knows them that does not supply them.
func outlines(images ...embedded.Image) []embedded.Image {
	return NewCatalog(WithLoaded(nil, images), nil).Elsewhere
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}
