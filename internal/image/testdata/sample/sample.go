// Package sample makes small images and stores for tests.
package sample

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError wants an error with each of the words.
func WantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one with %q", err, word)
		}
	}
}

// Store is an image store and its folder.
type Store struct {
	*image.Store
	Dir string
}

// NewStore returns an empty store, in a folder that holds nothing else.
func NewStore(t testing.TB) Store { return StoreAt(t, filepath.Join(t.TempDir(), "images")) }

// StoreAt opens the store in dir.
func StoreAt(t testing.TB, dir string) Store {
	store, err := image.Open(dir)
	Must(t, err)
	return Store{store, dir}
}

// Tar makes an archive of files written as "path=content".
func Tar(t testing.TB, files ...string) []byte {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, file := range files {
		path, content, _ := strings.Cut(file, "=")
		Must(t, w.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(content))}))
		_, err := io.WriteString(w, content)
		Must(t, err)
	}
	Must(t, w.Close())
	return buffer.Bytes()
}

// Put stores an image with a layer for each file, and on each architecture one with the file "arch".
func (s Store) Put(t testing.TB, name string, archs []string, files ...string) image.Summary {
	t.Helper()
	w, err := s.NewWriter()
	Must(t, err)
	defer w.Close()
	var variants []image.Variant
	for _, arch := range archs {
		var sources []image.LayerSource
		for _, file := range append([]string{"arch=" + arch}, files...) {
			content := Tar(t, file)
			sources = append(sources, image.LayerSource{WriteTar: func(w io.Writer) error {
				_, err := w.Write(content)
				return err
			}})
		}
		layers, err := w.AddLayers(t.Context(), sources, nil)
		Must(t, err)
		variants = append(variants, image.Variant{Arch: arch, Layers: layers, Config: v1.Config{Env: []string{"COLOR=red"}, Cmd: []string{"sh install.sh"}}})
	}
	summary, err := w.CommitAll(name, variants)
	Must(t, err)
	return summary
}

// WantFiles compares an image's files with "path=content path=content".
func (s Store) WantFiles(t testing.TB, name, arch, want string) {
	t.Helper()
	payload, err := s.Peek(t.Context(), name, arch)
	Must(t, err)
	defer payload.Close()
	var got []string
	for _, file := range payload.Files {
		content, err := file.ReadAll(1 << 20)
		Must(t, err)
		got = append(got, file.Path+"="+string(content))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s for %s has %q, want %q", name, arch, got, want)
	}
}

// State lists the store's names, and every file in and beside it.
func (s Store) State(t testing.TB) string {
	t.Helper()
	images, err := s.List()
	Must(t, err)
	state := fmt.Sprint(images)
	Must(t, filepath.Walk(filepath.Dir(s.Dir), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			state += fmt.Sprintln(path, info.Size())
		}
		return err
	}))
	return state
}

// Damage changes a byte of the first layer of an image.
func (s Store) Damage(t testing.TB, name, arch string) {
	r, err := s.NewReader()
	Must(t, err)
	defer r.Close()
	stored, err := r.Image(name, nil)
	Must(t, err)
	manifest, _ := stored.Tree.Manifest(arch)
	path := filepath.Join(s.Dir, "blobs", "sha256", manifest.Layers[0].Digest.Hex)
	content, err := os.ReadFile(path)
	Must(t, err)
	content[len(content)/2]++
	Must(t, os.WriteFile(path, content, 0o600))
}

// Foreign is an image of another tool, with Docker's media types, no labels and a layer for each file.
func Foreign(t testing.TB, os, arch string, files ...string) v1.Image {
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: os, Architecture: arch})
	Must(t, err)
	for _, file := range files {
		content := Tar(t, file)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil })
		Must(t, err)
		img, err = mutate.AppendLayers(img, layer)
		Must(t, err)
	}
	return img
}

// Attested is an index as BuildKit makes it, with an attestation for each platform, such as linux/amd64.
func Attested(t testing.TB, platforms ...string) v1.ImageIndex {
	var entries []mutate.IndexAddendum
	for _, platform := range platforms {
		os, arch, _ := strings.Cut(platform, "/")
		img := Foreign(t, os, arch, "arch="+arch)
		digest, err := img.Digest()
		Must(t, err)
		attestation, err := mutate.AppendLayers(mutate.MediaType(Foreign(t, "unknown", "unknown"), types.OCIManifestSchema1),
			static.NewLayer([]byte(`{"about": "`+platform+`"}`), "application/vnd.in-toto+json"))
		Must(t, err)
		entries = append(entries,
			mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: os, Architecture: arch}}},
			mutate.IndexAddendum{Add: attestation, Descriptor: v1.Descriptor{
				Platform:    &v1.Platform{OS: "unknown", Architecture: "unknown"},
				Annotations: map[string]string{"vnd.docker.reference.digest": digest.String()},
			}})
	}
	return mutate.AppendManifests(empty.Index, entries...)
}
