package embedded

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/image/testdata/tarscript"
)

// tarOf makes a link of content that starts with an arrow.
func tarOf(entries map[string]string) []byte {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if target, isLink := strings.CutPrefix(entries[name], "-> "); isLink {
			_ = out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target})
		} else {
			_ = out.WriteHeader(&tar.Header{Name: name, Size: int64(len(entries[name]))})
			_, _ = io.WriteString(out, entries[name])
		}
	}
	_ = out.Close()
	return packed.Bytes()
}

func dockerEntries() map[string]string {
	layer := NewBlob("", []byte("a layer")).Digest
	return map[string]string{
		"./a/layer.tar": "a layer", "b/layer.tar": "-> ../a/layer.tar",
		"config.json":   fmt.Sprintf(`{"rootfs":{"diff_ids":["%s","%[1]s"]}}`, layer),
		"manifest.json": `[{"Config":"config.json","RepoTags":["web:1","a.test:5000/web:2"],"Layers":["a/layer.tar","b/layer.tar"]}]`,
	}
}

func ociEntries(annotation, name string) map[string]string {
	entries := layout{}
	manifest := entries.putManifest("a layer")
	index := entries.putIndex(layout{}.putManifest("another platform"), manifest)
	files := map[string]string{
		"index.json": fmt.Sprintf(`{"manifests":[{"digest":"%s","size":%d,"annotations":{%q:%q}}]}`, index.Digest, index.Size, annotation, name),
	}
	for _, content := range entries {
		files["blobs/sha256/"+NewBlob("", []byte(content)).Digest.Hex] = content
	}
	return files
}

// openedArchive gives each image's name and last layer.
func openedArchive(t *testing.T, content []byte) ([]string, error) {
	path := filepath.Join(t.TempDir(), "archive")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	opened, err := OpenArchive(t.Context(), path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	var found []string
	for _, img := range opened.Images {
		layer, err := img.Blobs[len(img.Blobs)-1].ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, fmt.Sprintf("%s %s %s: %s", img.Host, img.Repository, img.Tag, layer))
	}
	return found, nil
}

func TestArchivesOfEachKind(t *testing.T) {
	const refName = "org.opencontainers.image.ref.name"
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(tarOf(dockerEntries()))
	_ = zipper.Close()
	encoder, _ := zstd.NewWriter(nil)
	both := ociEntries(refName, "1")
	maps.Copy(both, dockerEntries())

	chained := dockerEntries()
	maps.Copy(chained, map[string]string{"b/layer.tar": "-> c", "b/c": "-> d", "b/d": "-> e", "b/e": "-> ../a/layer.tar"})

	fromDocker := []string{"docker.io library/web 1: a layer", "a.test:5000 web 2: a layer"}
	for name, each := range map[string]struct {
		content []byte
		want    []string
	}{
		"docker":         {tarOf(dockerEntries()), fromDocker},
		"links to links": {tarOf(chained), fromDocker},
		"gzip":           {zipped.Bytes(), fromDocker},
		"zstd":           {encoder.EncodeAll(tarOf(dockerEntries()), nil), fromDocker},
		"both forms":     {tarOf(both), fromDocker},
		"containerd":     {tarOf(ociEntries(archive.FullNameAnnotation, "a.test/web:1")), []string{"a.test web 1: a layer"}},
		"podman":         {tarOf(ociEntries(refName, "localhost/web:1")), []string{"localhost web 1: a layer"}},
		"a tag, no name": {tarOf(ociEntries(refName, "latest")), []string{"  : a layer"}},
	} {
		got, err := openedArchive(t, each.content)
		if diff := cmp.Diff(each.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

// The cluster's record and its nodes know a loaded image by this digest.
func TestADockerArchiveKeepsItsDigest(t *testing.T) {
	opened, err := SpoolArchive(t.Context(), bytes.NewReader(tarOf(dockerEntries())))
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	if got, want := opened.Images[0].Digest().Hex, "8809a2216ff37bd7335628163c0157821360c2db582552c115f46b88ca366d05"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadArchivesAreNamed(t *testing.T) {
	with := func(name, content string) []byte {
		entries := dockerEntries()
		entries[name] = content
		return tarOf(entries)
	}
	for want, content := range map[string][]byte{
		"no image archive":          []byte("some text"),
		"a sparse file":             tarscript.Sparse("layer.tar", 1<<60),
		"it is empty":               nil,
		"does not match its digest": with("./a/layer.tar", "a LAYER"),
		"is missing":                with("b/layer.tar", "-> nowhere"),
		"leads outside":             with("b/layer.tar", "-> ../../../etc/passwd"),
		"manifest.json":             with("manifest.json", "[{"),
		"holds no image":            with("manifest.json", "[]"),
		"not an image's name":       with("manifest.json", strings.Replace(dockerEntries()["manifest.json"], "web:1", "../web:1", 1)),
	} {
		if _, err := openedArchive(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACutArchiveIsRefusedOrWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, whole := range [][]byte{tarOf(dockerEntries()), tarOf(ociEntries(archive.FullNameAnnotation, "a.test/web:1"))} {
		want, _ := openedArchive(t, whole)
		for range 100 {
			length := random.IntN(len(whole))
			if got, err := openedArchive(t, whole[:length]); err == nil && !slices.Equal(got, want) {
				t.Fatalf("%d of %d bytes gave %q", length, len(whole), got)
			}
		}
	}
}
