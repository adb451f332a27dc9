package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
)

func TestFlattening(t *testing.T) {
	// Layers are divided by "|".
	for _, test := range []struct{ name, layers, want, wantErr string }{
		{name: "empty", layers: "", want: ""},
		{name: "spellings", layers: "./ ./a=1 /b=2 c//d=3 c/../e=4", want: "a=1 b=2 c/d=3 e=4"},
		{name: "later wins", layers: "a=1 b=1 | a=2 a=3", want: "a=3 b=1"},
		{name: "repeated layer", layers: "a=1 | a=2 | a=1", want: "a=1"},
		{name: "folders merge", layers: "d/a=1 | d/ d/b=2", want: "d/a=1 d/b=2"},
		{name: "file over folder", layers: "d/a=1 | d=2", want: "d=2"},
		{name: "folder over file", layers: "d=1 | d/a=2", want: "d/a=2"},
		{name: "whiteout", layers: "a=1 d/b=1 da=1 | .wh.a= .wh.d= x/.wh.y=", want: "da=1"},
		{name: "whiteout spares its own layer", layers: "a=1 | a=2 .wh.a=", want: "a=2"},
		{name: "opaque", layers: "d/a=1 d/e/b=1 c=1 | d/new=2 d/.wh..wh..opq=", want: "c=1 d/new=2"},
		{name: "opaque root", layers: "a=1 | .wh..wh..opq= b=2", want: "b=2"},
		{name: "hard link keeps its content", layers: "a=1 b=>./a | a=2", want: "a=2 b=1"},
		{name: "symbolic link follows changes", layers: "a=1 d/b->../a c->/d/b | a=2", want: "a=2 c=2 d/b=2"},
		{name: "link to folder", layers: "usr/bin/a=1 bin->usr/bin x->bin/../bin/a", want: "bin/a=1 usr/bin/a=1 x=1"},
		{name: "links to nothing", layers: "a->/etc/passwd b->c c->b d=1", want: "d=1"},
		{name: "link to its own folder", layers: "d/a=1 d/self->.", want: "d/a=1 d/self/a=1"},
		{name: "no writing through a link", layers: "d->/etc | d/a=1", want: "d/a=1"},
		{name: "path escapes", layers: "a/../../b=1", wantErr: "leads outside the image"},
		{name: "path escapes on Windows", layers: `a\..\..\b=1`, wantErr: "leads outside the image"},
		{name: "hard link escapes", layers: "a=>../b", wantErr: "leads outside the image"},
		{name: "symbolic link escapes", layers: "d/a->../../b", wantErr: "leads outside the image"},
		{name: "hard link to nothing", layers: "a=>b", wantErr: "not a file of the image"},
		{name: "long path", layers: strings.Repeat("a/", 3000) + "b=1", wantErr: "longer than 4096 bytes"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newStore(t)
			var archives [][]byte
			for layer := range strings.SplitSeq(test.layers, "|") {
				archives = append(archives, tarOf(t, strings.Fields(layer)...))
			}
			put(t, s, "shop", archives...)
			peek := func() (*Payload, error) { return s.Peek(t.Context(), "shop", "amd64") }
			payload := func() (*Payload, error) { return s.Payload(t.Context(), "shop", "amd64", nil) }
			// Each of them, first without the cache and then with it.
			for _, open := range []func() (*Payload, error){peek, payload, payload, peek} {
				p, err := open()
				if test.wantErr != "" {
					wantError(t, err, test.wantErr)
					continue
				}
				check(t, err)
				wantContents(t, p.Files, test.want)
				check(t, p.Close())
			}
		})
	}
}

func TestFileAndUnder(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop", tarOf(t, "bin/a=1", "bin/sub/b=2", "binary=3"))
	p := unpack(t, s, "shop")
	wantContents(t, p.Under("bin"), "bin/a=1 bin/sub/b=2")
	wantContents(t, p.Under("bin/sub/"), "bin/sub/b=2")
	wantContents(t, p.Under("."), "bin/a=1 bin/sub/b=2 binary=3")
	wantContents(t, p.Under("binary"), "")
	if f, ok := p.File("bin/a"); !ok || f.Mode != 0o750 {
		t.Errorf("got %+v, %v; want the mode without its setuid bit", f, ok)
	}
	if _, ok := p.File("bin"); ok {
		t.Error("a folder was found as a file")
	}
}

func TestImageFromAnotherTool(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	check(t, err)
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
	check(t, err)
	img, err = mutate.AppendLayers(img,
		static.NewLayer(tarOf(t, "plain=1"), types.OCIUncompressedLayer),
		static.NewLayer(encoder.EncodeAll(tarOf(t, "zstd=2"), nil), types.OCILayerZStd))
	check(t, err)

	s := newStore(t)
	path, err := layout.Write(s.dir, empty.Index)
	check(t, err)
	check(t, path.AppendImage(img, layout.WithAnnotations(map[string]string{NameAnnotation: "shop:1"})))
	wantContents(t, unpack(t, s, "shop:1").Files, "plain=1 zstd=2")
	if summary, err := s.Stat("shop:1"); err != nil || summary.Type != TypeApplication {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestReadingWritesNothing(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop", tarOf(t, "a=1", "b=2"))
	// A collection is due, and must be left to a writer.
	check(t, s.requestCollection())
	before := snapshot(t, s.dir)

	p, err := s.Peek(t.Context(), "shop", "amd64")
	check(t, err)
	wantContents(t, p.Files, "a=1 b=2")
	check(t, p.Close())
	_, err = s.Inspect("shop")
	check(t, err)
	_, err = s.List()
	check(t, err)
	if diff := cmp.Diff(before, snapshot(t, s.dir)); diff != "" {
		t.Error(diff)
	}
}

func TestCacheIsUsedAndRepaired(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop", tarOf(t, "a=hello"))
	unpacks := func() (worked bool) {
		var done, total int64
		p, err := s.Payload(t.Context(), "shop", "amd64", func(d, t int64) { worked, done, total = true, d, t })
		check(t, err)
		defer p.Close()
		wantContents(t, p.Files, "a=hello")
		if done != total {
			t.Errorf("progress ended at %d of %d", done, total)
		}
		return worked
	}
	if !unpacks() || unpacks() {
		t.Fatal("want exactly the first call to unpack")
	}
	truncate := func(path string) error { return os.Truncate(path, 2) }
	for _, dir := range []string{cachedFilesDir, listingsDir} {
		for _, spoil := range []func(string) error{os.Remove, truncate} {
			files, err := os.ReadDir(s.path(dir))
			check(t, err)
			check(t, spoil(filepath.Join(s.path(dir), files[0].Name())))
			if !unpacks() || unpacks() {
				t.Errorf("%s was not repaired once", dir)
			}
		}
	}

	p := unpack(t, s, "shop")
	check(t, os.RemoveAll(s.path("cache")))
	wantContents(t, p.Files, "a=hello")
}

func TestEveryDamageToALayerIsNoticed(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop", tarOf(t, "a=hello"))
	path := firstLayerPath(t, s, "shop")
	whole, err := os.ReadFile(path)
	check(t, err)
	refused := func() {
		_, err := s.Peek(t.Context(), "shop", "amd64")
		wantError(t, err, "image shop:latest is damaged")
		_, err = s.Payload(t.Context(), "shop", "amd64", nil)
		wantError(t, err, "image shop:latest is damaged")
	}
	for i := range whole {
		check(t, os.WriteFile(path, whole[:i], 0o600))
		refused()
		whole[i] ^= 1
		check(t, os.WriteFile(path, whole, 0o600))
		refused()
		whole[i] ^= 1
	}
	check(t, os.Remove(path))
	refused()
}

func TestCancelledUnpacking(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop", tarOf(t, "a=1"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, peekErr := s.Peek(ctx, "shop", "amd64")
	_, err := s.Payload(ctx, "shop", "amd64", nil)
	if !errors.Is(err, context.Canceled) || !errors.Is(peekErr, context.Canceled) {
		t.Errorf("got %v and %v", err, peekErr)
	}
	wantContents(t, unpack(t, s, "shop").Files, "a=1")
}

func TestAFileThatReplacesAnotherIsOverlaid(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop", tarOf(t, "kept=1", "replaced=1", "linked=1"), tarOf(t, "replaced=2", "new=2", "linked->new"))
	for _, file := range unpack(t, s, "shop").Files {
		if want := file.Path == "replaced" || file.Path == "linked"; file.Overlaid != want {
			t.Errorf("%s: got %v", file.Path, file.Overlaid)
		}
	}
}
