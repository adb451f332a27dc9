package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/sample"
)

var amd64, both = []string{"amd64"}, []string{"amd64", "arm64"}

func trySave(t *testing.T, out io.Writer, store sample.Store, archs []string, names ...string) error {
	r, err := store.NewReader()
	sample.Must(t, err)
	defer r.Close()
	var images []image.Named
	for _, name := range names {
		img, err := r.Image(name, archs)
		sample.Must(t, err)
		images = append(images, img)
	}
	return Write(t.Context(), out, r, images, WriteOptions{})
}

func save(t *testing.T, store sample.Store, archs []string, names ...string) []byte {
	var out bytes.Buffer
	sample.Must(t, trySave(t, &out, store, archs, names...))
	return out.Bytes()
}

func load(t *testing.T, store sample.Store, content []byte) ([]image.Summary, error) {
	return Load(t.Context(), store.Store, bytes.NewReader(content), "")
}

func mustLoad(t *testing.T, content []byte) (sample.Store, []image.Summary) {
	t.Helper()
	store := sample.NewStore(t)
	loaded, err := load(t, store, content)
	sample.Must(t, err)
	return store, loaded
}

func gzipped(t *testing.T, content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(content)
	sample.Must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// twoImages returns an archive, what it holds, and a store in which one of its names means something else.
func twoImages(t *testing.T) ([]byte, []image.Summary, sample.Store) {
	from, to := sample.NewStore(t), sample.NewStore(t)
	images := []image.Summary{from.Put(t, "a:1", amd64, "shared=1"), from.Put(t, "example/b:2", both, "shared=1")}
	to.Put(t, "a:1", amd64, "old=1")
	return save(t, from, nil, "a:1", "example/b:2"), images, to
}

func TestRoundTripKeepsDigestsAndBytes(t *testing.T) {
	content, want, store := twoImages(t)
	for _, form := range [][]byte{content, gzipped(t, content)} {
		got, err := load(t, store, form)
		sample.Must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("loaded %+v, want %+v", got, want)
		}
	}
	store.WantFiles(t, "a:1", "amd64", "arch=amd64 shared=1")
	store.WantFiles(t, "example/b:2", "arm64", "arch=arm64 shared=1")
	if !bytes.Equal(save(t, store, nil, "example/b:2", "a:1"), content) {
		t.Error("another store and another order give another archive")
	}
}

func TestOnePlatformIsSavedAsIfBuiltAlone(t *testing.T) {
	wide, narrow := sample.NewStore(t), sample.NewStore(t)
	wide.Put(t, "a:1", both, "f=1")
	narrow.Put(t, "a:1", amd64, "f=1")
	if !bytes.Equal(save(t, wide, amd64, "a:1"), save(t, narrow, nil, "a:1")) {
		t.Error("the archives differ")
	}
}

func TestACutAnywhereIsRefusedAndChangesNothing(t *testing.T) {
	plain, _, store := twoImages(t)
	before := store.State(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, content := range [][]byte{plain, gzipped(t, plain)} {
		cuts := []int{1, blockSize, len(content) - 1, len(content) - blockSize, len(content) - 2*blockSize}
		for range 20 {
			cuts = append(cuts, 1+random.IntN(len(content)-1), blockSize*(1+random.IntN(len(content)/blockSize-1)))
		}
		for _, cut := range cuts {
			if _, err := load(t, store, content[:cut]); err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Fatalf("cut at %d of %d: %v", cut, len(content), err)
			}
			if store.State(t) != before {
				t.Fatalf("a cut at %d changed the store", cut)
			}
		}
	}
}

func TestAFlippedBitIsRefusedOrHarmless(t *testing.T) {
	content, want, store := twoImages(t)
	before := store.State(t)
	random := rand.New(rand.NewPCG(3, 4))
	places := []int{bytes.Index(content, []byte(`"a:1"`)) + 1}
	for len(places) < 80 {
		// Most zeros are padding.
		if at := random.IntN(len(content)); content[at] != 0 || random.IntN(20) == 0 {
			places = append(places, at)
		}
	}
	for _, at := range places {
		flipped := bytes.Clone(content)
		flipped[at] ^= 1 << random.IntN(4)
		switch got, err := load(t, store, flipped); {
		case err != nil && store.State(t) != before:
			t.Fatalf("a flip at %d was refused, and changed the store", at)
		case err == nil && !reflect.DeepEqual(got, want):
			t.Fatalf("a flip at %d loaded %+v", at, got)
		case err == nil:
			store.WantFiles(t, "example/b:2", "arm64", "arch=arm64 shared=1")
			_, _, store = twoImages(t)
			before = store.State(t)
		}
	}
}

// repack copies an archive, less the files that drop chooses, and adds empty members.
func repack(t *testing.T, content []byte, drop func(name string) bool, extra ...tar.Header) []byte {
	var out bytes.Buffer
	w, r := tar.NewWriter(&out), tar.NewReader(bytes.NewReader(content))
	for header, err := r.Next(); err == nil; header, err = r.Next() {
		if drop == nil || !drop(header.Name) {
			sample.Must(t, w.WriteHeader(header))
			_, err := io.Copy(w, r)
			sample.Must(t, err)
		}
	}
	for _, header := range extra {
		sample.Must(t, w.WriteHeader(&header))
	}
	sample.Must(t, w.Close())
	return out.Bytes()
}

func TestBadArchivesAreRefusedWithTheCause(t *testing.T) {
	good, images, store := twoImages(t)
	before := store.State(t)
	with := func(extra tar.Header) []byte { return repack(t, good, nil, extra) }
	escaping := sample.NewStore(t)
	escaping.Put(t, "c:1", amd64, "../outside=1")

	for _, c := range []struct {
		content []byte
		cause   string
	}{
		{nil, "is empty"},
		{[]byte(strings.Repeat("<html>", 200)), "no image archive"},
		{sample.Tar(t, "README=hello"), "no image archive"},
		{sample.Tar(t, `index.json={}`), "holds no image"},
		{sample.Tar(t, `index.json={"manifests": [{"mediaType": "application/vnd.oci.image.index.v1+json"}]}`), "without a SHA-256"},
		{sample.Tar(t, `slipway-archive.json={"format": 3}`), "upgrade Slipway"},
		{with(tar.Header{Name: "../outside.json"}), "leads outside"},
		{with(tar.Header{Name: `..\outside.json`}), "leads outside"},
		{with(tar.Header{Name: filepath.Join(filepath.Dir(store.Dir), "outside.json")}), "leads outside"},
		{with(tar.Header{Name: "blobs/link", Typeflag: tar.TypeSymlink, Linkname: "../../outside"}), "leads outside"},
		{with(tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}), "a pipe"},
		{with(tar.Header{Name: indexFile}), "two different files"},
		{with(tar.Header{Name: blobsDir + strings.Repeat("a", 64)}), "does not match its digest"},
		{repack(t, good, func(name string) bool { return strings.HasSuffix(images[1].Digest, filepath.Base(name)) }), "incomplete"},
		{save(t, escaping, nil, "c:1"), "leads outside the image"},
	} {
		_, err := load(t, store, c.content)
		sample.WantError(t, err, c.cause)
		if store.State(t) != before {
			t.Fatalf("%v changed the store", err)
		}
	}
	_, err := Load(t.Context(), store.Store, bytes.NewReader(good), "one:1")
	sample.WantError(t, err, "several images")
}

func layoutArchive(t *testing.T, fill func(layout.Path) error) []byte {
	dir, err := layout.Write(t.TempDir(), empty.Index)
	sample.Must(t, err)
	sample.Must(t, fill(dir))
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	sample.Must(t, errors.Join(w.AddFS(os.DirFS(string(dir))), w.Close()))
	return out.Bytes()
}

func TestTheArchivesOfBuildahLoad(t *testing.T) {
	called := func(name string) []byte {
		return layoutArchive(t, func(dir layout.Path) error {
			return dir.AppendImage(sample.Foreign(t, "linux", "amd64", "f=1"), layout.WithAnnotations(map[string]string{image.NameAnnotation: name}))
		})
	}
	for inArchive, inClusterfile := range map[string]string{"docker.io/labring/shop:v1": "labring/shop:v1", "localhost/shop:v1": "shop:v1"} {
		store, _ := mustLoad(t, called(inArchive))
		store.WantFiles(t, inClusterfile, "amd64", "f=1")
	}

	store := sample.NewStore(t)
	_, err := load(t, store, called("latest"))
	sample.WantError(t, err, "has no name", "--tag")
	_, err = Load(t.Context(), store.Store, bytes.NewReader(called("latest")), "shop:2")
	sample.Must(t, err)
	store.WantFiles(t, "shop:2", "amd64", "f=1")
}

func TestDockerSavesAWholeIndexWithSomeOfItsPlatforms(t *testing.T) {
	index := sample.Attested(t, "linux/amd64", "linux/arm64")
	entries, err := index.IndexManifest()
	sample.Must(t, err)
	content := layoutArchive(t, func(dir layout.Path) error {
		return dir.AppendIndex(index, layout.WithAnnotations(map[string]string{image.NameAnnotation: "1", FullNameAnnotation: "docker.io/library/shop:1"}))
	})
	store, loaded := mustLoad(t, repack(t, content, func(name string) bool { return name == blobPath(entries.Manifests[0].Digest) }))
	if got := fmt.Sprint(loaded[0].Name, loaded[0].Platforms); got != "shop:1[linux/arm64]" {
		t.Errorf("loaded %s", got)
	}
	store.WantFiles(t, "shop:1", "arm64", "arch=arm64")
}

func TestDockersOwnFormatLoads(t *testing.T) {
	var compressed bytes.Buffer
	sample.Must(t, tarball.Write(name.MustParseReference("shop:1"), sample.Foreign(t, "linux", "amd64", "f=1", "g=2"), &compressed))
	store, _ := mustLoad(t, compressed.Bytes())
	store.WantFiles(t, "shop:1", "amd64", "f=1 g=2")

	layer := sample.Tar(t, "f=1")
	diffID, _, err := v1.SHA256(bytes.NewReader(layer))
	sample.Must(t, err)
	plain := func(layer []byte) []byte {
		return repack(t, sample.Tar(t,
			"one/layer.tar="+string(layer),
			fmt.Sprintf(`config.json={"os": "linux", "architecture": "arm64", "rootfs": {"diff_ids": [%[1]q, %[1]q]}}`, diffID),
			`manifest.json=[{"Config": "config.json", "RepoTags": ["shop:1", "shop:2"], "Layers": ["one/layer.tar", "two/layer.tar"]}]`,
		), nil, tar.Header{Name: "two/layer.tar", Typeflag: tar.TypeSymlink, Linkname: "../one/layer.tar"})
	}
	store, _ = mustLoad(t, plain(layer))
	store.WantFiles(t, "shop:2", "arm64", "f=1")
	_, err = load(t, store, plain(sample.Tar(t, "f=2")))
	sample.WantError(t, err, "does not match its digest")
}

func TestAFailedSaveLeavesTheEarlierFile(t *testing.T) {
	store, dir := sample.NewStore(t), t.TempDir()
	store.Put(t, "a:1", amd64)
	path := filepath.Join(dir, "a.tgz")
	write := func() error {
		file, err := Create(path)
		sample.Must(t, err)
		defer file.Close()
		return file.Commit(io.Discard, func(w io.Writer) error { return trySave(t, w, store, nil, "a:1") })
	}
	sample.Must(t, write())
	store.Damage(t, "a:1", "amd64")
	sample.WantError(t, write(), "a:1", "damaged")

	content, err := os.ReadFile(path)
	sample.Must(t, err)
	if files, _ := os.ReadDir(dir); len(files) != 1 || content[0] != 0x1f {
		t.Errorf("the folder holds %v, and the file starts with %q", files, content[:2])
	}
	_, err = load(t, store, content)
	sample.Must(t, err)
	store.WantFiles(t, "a:1", "amd64", "arch=amd64")
}

func TestLayersAreStreamed(t *testing.T) {
	const size = 32 << 20
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	from, to := sample.NewStore(t), sample.NewStore(t)
	from.Put(t, "a:1", amd64, "noise="+string(noise))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r, w := io.Pipe()
	go func() { w.CloseWithError(trySave(t, w, from, nil, "a:1")) }()
	_, err := Load(t.Context(), to.Store, r, "")
	sample.Must(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
		t.Errorf("moving %d bytes allocated %d", size, allocated)
	}
}
