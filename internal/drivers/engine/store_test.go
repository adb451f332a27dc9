package engine

import (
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
