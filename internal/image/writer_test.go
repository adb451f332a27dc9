package image

import (
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func TestCommitAllReplacesANameAndLayersOfBuildsOnIt(t *testing.T) {
	s := newStore(t)
	put(t, s, "from:1", tarOf(t, "a=1"))
	w, err := s.NewWriter()
	check(t, err)
	defer w.Close()
	layers, _, err := w.LayersOf("from:1", "amd64")
	check(t, err)
	added, err := w.AddLayers(t.Context(), sourcesOf(tarOf(t, "b=2")), nil)
	check(t, err)
	amd64 := Variant{Arch: "amd64", Config: v1.Config{Cmd: []string{"true"}}, Layers: slices.Concat(layers, added)}
	arm64 := Variant{Arch: "arm64", Layers: added}

	one, err := w.CommitAll("shop:1", []Variant{amd64, arm64})
	check(t, err)
	other, err := w.CommitAll("shop:1", []Variant{arm64, amd64})
	check(t, err)
	if one.Digest != other.Digest {
		t.Error("the order of the variants changes the digest")
	}
	_, err = w.CommitAll("shop:1", []Variant{amd64})
	check(t, err)
	wantContents(t, unpack(t, s, "shop:1").Files, "a=1 b=2")
	_, _, err = w.LayersOf("shop:1", "arm64")
	wantError(t, err, "is for amd64, not arm64")
	_, err = w.CommitAll("shop:1", []Variant{amd64, amd64})
	wantError(t, err, "twice")
}
