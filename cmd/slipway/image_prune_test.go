package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/sample"
	"github.com/slipway/slipway/internal/operator/home"
)

func putVersion(t *testing.T, store sample.Store, name, content string) image.Kept {
	return image.Kept{Name: name, Digest: store.Put(t, name, []string{"amd64"}, "version="+content).Digest}
}

func wantImages(t *testing.T, images []image.Summary, want string) {
	t.Helper()
	var names []string
	for _, each := range images {
		names = append(names, each.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got the images %q, want %q", got, want)
	}
}

func TestPruneRemovesWhatClustersHaveMovedPast(t *testing.T) {
	u := newUser(t)
	store := sample.StoreAt(t, home.Find("").Images())
	one, two, three := putVersion(t, store, "shop:1", "1"), putVersion(t, store, "shop:2", "2"), putVersion(t, store, "shop:3", "3")
	putVersion(t, store, "shop:4", "4")
	check(t, store.Keep("a", []image.Kept{two, one}))
	check(t, store.Keep("b", []image.Kept{one}))
	check(t, store.Keep("a", []image.Kept{three, two}))
	wantImages(t, result[pruned](u, 0, "image", "prune").Images, "")

	check(t, store.Keep("b", nil))
	check(t, home.Find("").WriteNote("old", home.Note{}))
	u.fails(3, "an apply: old", "image", "prune", "--yes")
	check(t, home.Find("").RemoveNote("old"))
	u.fails(3, "pass --yes", "image", "prune")
	wantImages(t, result[pruned](u, 0, "image", "prune", "--all", "--dry-run").Images, "shop:1 shop:4")
	if got := result[pruned](u, 0, "image", "prune", "--yes"); got.Size == 0 {
		t.Errorf("got %+v", got)
	}
	wantImages(t, result[[]image.Summary](u, 0, "image", "ls"), "shop:2 shop:3 shop:4")

	// What is loaded again is about to be used, and so may be the images of a cluster that was reset.
	check(t, store.Keep("a", []image.Kept{three}))
	putVersion(t, store, "shop:2", "2")
	check(t, store.Keep("a", nil))
	wantImages(t, result[pruned](u, 0, "image", "prune").Images, "")
	u.run(0, "image", "prune", "--all", "--yes")
	if blobs, _ := filepath.Glob(filepath.Join(store.Dir, "blobs", "*", "*")); len(blobs) > 0 {
		t.Errorf("left %v", blobs)
	}
}

func TestAKeptImageOutlivesItsTag(t *testing.T) {
	u := newUser(t)
	store := sample.StoreAt(t, home.Find("").Images())
	old := putVersion(t, store, "shop:1", "old")
	payload, err := store.Peek(t.Context(), old.Name, "amd64")
	check(t, err)
	check(t, payload.Close())
	ofPlatform := image.Kept{Name: "docker.io/library/shop:1", Digest: payload.Digest}
	kept := []image.Kept{old, ofPlatform, {Name: "absent:1", Digest: "sha256:0"}}
	check(t, store.Keep("a", kept))
	before, err := os.Stat(filepath.Join(store.Dir, "index.json"))
	check(t, err)
	check(t, store.Keep("a", kept))
	if name, err := store.NameOf(ofPlatform); name != ofPlatform.Name {
		t.Errorf("got %q, %v", name, err)
	}
	if after, err := os.Stat(filepath.Join(store.Dir, "index.json")); err != nil || !os.SameFile(before, after) {
		t.Errorf("the index was written again (%v)", err)
	}

	check(t, store.Keep("a", []image.Kept{putVersion(t, store, "shop:1", "new"), old}))
	u.run(0, "image", "prune", "--all", "--yes")
	wantImages(t, result[[]image.Summary](u, 0, "image", "ls"), "shop:1")
	spare, err := store.NameOf(old)
	check(t, err)
	store.WantFiles(t, spare, "amd64", "arch=amd64 version=old")
	u.run(0, "image", "rm", spare)
	if _, err := store.NameOf(old); !errors.Is(err, image.ErrNotFound) {
		t.Errorf("got %v", err)
	}

	putVersion(t, store, "shop:1", "bad")
	u.run(0, "image", "rm", "shop:1")
	left := result[[]image.Summary](u, 0, "image", "ls")
	if len(left) != 1 {
		t.Fatalf("got %+v", left)
	}
	store.WantFiles(t, left[0].Name, "amd64", "arch=amd64 version=new")
}
