package engine

import (
	"bytes"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/sample"
)

func TestANodeImageTravelsThroughTheStore(t *testing.T) {
	// The fake knows an image only by the very name that it was loaded under.
	ref := "registry.invalid/node@sha256:" + strings.Repeat("a", 64)
	name, err := StoredName(ref)
	must(t, err)
	first, second := sample.NewStore(t), sample.NewStore(t)
	e, fake := connected(t)

	first.Put(t, name, []string{"amd64"})
	_, err = e.EnsureImage(t.Context(), ref, ImageOptions{Store: first.Store, Offline: true})
	wantError(t, err, "only for linux/amd64")
	first.Put(t, name, []string{"amd64", "arm64"}, "f=1", "f=1")
	id, err := e.EnsureImage(t.Context(), ref, ImageOptions{Store: first.Store, Offline: true})
	must(t, err)

	for range 2 {
		must(t, e.Export(t.Context(), ref, ImageOptions{Store: second.Store}))
	}
	summary, err := second.Stat(name)
	must(t, err)
	if summary.Type != image.TypeNode || fake.exports != 1 {
		t.Errorf("%d exports gave %+v", fake.exports, summary)
	}
	second.WantFiles(t, name, "arm64", "arch=arm64 f=1")

	other, _ := connected(t)
	if again, err := other.EnsureImage(t.Context(), ref, ImageOptions{Store: second.Store}); err != nil || again != id {
		t.Errorf("another engine got %s (%v), want %s", again, err, id)
	}

	first.Put(t, name, []string{"arm64"}, "mine=1")
	wantError(t, e.Export(t.Context(), ref, ImageOptions{Store: first.Store}), "another image of that name")
	first.WantFiles(t, name, "arm64", "arch=arm64 mine=1")
}

func TestAnImageIsKnownInTheStoreWhenItsIDIsNotItsConfigsDigest(t *testing.T) {
	const ref = "registry.invalid/node:1"
	source, store := sample.NewStore(t), sample.NewStore(t)
	e, fake := connected(t)
	fake.byManifest = true
	wantExports := func(want int) {
		t.Helper()
		for range 2 {
			must(t, e.Export(t.Context(), ref, ImageOptions{Store: store.Store}))
		}
		if fake.exports != want {
			t.Errorf("%d exports, want %d", fake.exports, want)
		}
	}
	for i, file := range []string{"f=1", "f=2"} {
		clear(fake.images)
		source.Put(t, ref, []string{"arm64"}, file)
		_, err := e.EnsureImage(t.Context(), ref, ImageOptions{Store: source.Store, Offline: true})
		must(t, err)
		wantExports(i + 1)
		store.WantFiles(t, ref, "arm64", "arch=arm64 "+file)
	}

	id := fake.images[ref]
	fake.configs[id] = bytes.Replace(fake.configs[id], []byte("COLOR=red"), []byte("COLOR=tan"), 1)
	if e.isStored(t.Context(), store.Store, ref, id) {
		t.Error("an image with the same layers and other settings counts as stored")
	}
}
