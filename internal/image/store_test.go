package image

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const stalledWriterEnv = "SLIPWAY_TEST_STALLED_WRITER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(stalledWriterEnv); dir != "" {
		fmt.Println(stallInLayer(dir))
		return
	}
	m.Run()
}

// stallInLayer writes one blob and half of another, says so, and waits to be killed.
func stallInLayer(dir string) error {
	s := &Store{dir: dir}
	w, err := s.NewWriter()
	if err != nil {
		return err
	}
	defer w.Close()
	if _, err := s.writeDocument("text/plain", "whole"); err != nil {
		return err
	}
	_, err = s.writeBlob("text/plain", func(io.Writer) error {
		fmt.Println("stalled")
		_, err := io.ReadAll(os.Stdin)
		return err
	})
	return err
}

func TestAbsentStoreIsEmptyAndStaysAbsent(t *testing.T) {
	s := newStore(t)
	list, err := s.List()
	check(t, err)
	if text, _ := json.Marshal(list); string(text) != "[]" {
		t.Errorf("got list %s", text)
	}
	_, statErr := s.Stat("shop")
	_, inspectErr := s.Inspect("shop")
	_, payloadErr := s.Payload(t.Context(), "shop", "amd64", nil)
	_, peekErr := s.Peek(t.Context(), "shop", "amd64")
	for i, err := range []error{statErr, inspectErr, payloadErr, peekErr, s.Remove("shop")} {
		if !errors.Is(err, ErrNotFound) || err.Error() != "no such image: shop:latest" {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	if _, err := os.Stat(s.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder was created: %v", err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	s := newStore(t)
	put(t, s, "shop")
	check(t, os.WriteFile(s.path(formatFile), []byte(`{"format":2}`), 0o600))
	_, err := Open(s.dir)
	wantError(t, err, "has format 2, and this Slipway reads up to 1: upgrade Slipway")
}

func TestNormalizeName(t *testing.T) {
	for name, want := range map[string]string{
		"kubernetes:v1.34.3":                     "kubernetes:v1.34.3",
		"example/shop":                           "example/shop:latest",
		"docker.io/library/kubernetes:v1.34.3":   "kubernetes:v1.34.3",
		"registry.example:5000/a/b":              "registry.example:5000/a/b:latest",
		"":                                       "",
		"Shop":                                   "",
		"shop:":                                  "",
		"a b":                                    "",
		"../shop":                                "",
		"shop@sha256:" + strings.Repeat("a", 64): "",
	} {
		got, err := NormalizeName(name)
		if got != want || errors.Is(err, ErrInvalidName) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestStoreIsAStandardLayout(t *testing.T) {
	s := newStore(t)
	summary := put(t, s, "example/shop:1.0", tarOf(t, "a=1"), tarOf(t, "b=2"))
	root, err := layout.ImageIndexFromPath(s.dir)
	check(t, err)
	digest, err := v1.NewHash(summary.Digest)
	check(t, err)
	index, err := root.ImageIndex(digest)
	check(t, err)
	check(t, validate.Index(index))
}

func TestInspect(t *testing.T) {
	s := newStore(t)
	labels := map[string]string{LabelType: "rootfs", LabelVersionPrefix + "etcd": "3.10"}
	summary, err := tryPut(t, s, "base:1", "arm64", labels, tarOf(t, "empty="))
	check(t, err)
	details, err := s.Inspect("base:1")
	check(t, err)
	got, err := json.Marshal(details)
	check(t, err)
	want := fmt.Sprintf(`{"name":"base:1","digest":%q,"type":"rootfs","platforms":["linux/arm64"],"size":%d,`, summary.Digest, summary.Size) +
		`"labels":{"slipway.type":"rootfs","slipway.version.etcd":"3.10"},"env":[],"entrypoint":[],"cmd":[],"components":[{"name":"etcd","version":"3.10"}],"systemImages":[],` +
		`"files":[{"path":"empty","mode":488,"size":0,"sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}]}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestArchitecturesShareAName(t *testing.T) {
	version := func(v string) map[string]string { return map[string]string{LabelVersionPrefix + "etcd": v} }
	add := func(s *Store, arch string) Summary {
		summary, err := tryPut(t, s, "base", arch, version("1"), tarOf(t, "arch="+arch))
		check(t, err)
		return summary
	}
	s, reversed := newStore(t), newStore(t)
	add(s, "amd64")
	before := unpack(t, s, "base").Digest
	_, err := s.Payload(t.Context(), "base", "arm64", nil)
	wantError(t, err, "image base:latest is for amd64, not arm64")

	both := add(s, "arm64")
	if !slices.Equal(both.Architectures(), []string{"amd64", "arm64"}) {
		t.Errorf("got platforms %v", both.Platforms)
	}
	if after := unpack(t, s, "base").Digest; after != before {
		t.Errorf("the amd64 payload's digest went from %s to %s", before, after)
	}
	p, err := s.Peek(t.Context(), "base", "arm64")
	check(t, err)
	defer p.Close()
	wantContents(t, p.Files, "arch=arm64")

	add(reversed, "arm64")
	add(reversed, "amd64")
	if diff := cmp.Diff(both, add(reversed, "amd64")); diff != "" {
		t.Errorf("the order of making matters: %s", diff)
	}

	_, err = tryPut(t, s, "base", "arm64", version("2"))
	wantError(t, err, "taken by an image for amd64 with etcd 1, not 2")
	list, err := s.List()
	check(t, err)
	if diff := cmp.Diff([]Summary{both}, list); diff != "" {
		t.Error(diff)
	}
}

func TestRemoveFreesOnlyWhatIsUnused(t *testing.T) {
	s := newStore(t)
	shared := tarOf(t, "shared=1")
	put(t, s, "kept", shared)
	check(t, unpack(t, s, "kept").Close())
	before := stored(t, s)

	put(t, s, "gone", shared, tarOf(t, "copy=1", "own=2"))
	check(t, unpack(t, s, "gone").Close())
	check(t, s.Remove("gone"))
	if got := stored(t, s); got != before {
		t.Errorf("%d files are stored, want %d", got, before)
	}
	p := unpack(t, s, "kept")
	wantContents(t, p.Files, "shared=1")
	check(t, p.Close())

	check(t, s.Remove("kept:latest"))
	if got := stored(t, s); got != 0 {
		t.Errorf("%d files are left", got)
	}
}

func TestRemoveSparesReadersAndWriters(t *testing.T) {
	s := newStore(t)
	put(t, s, "read", tarOf(t, "a=1"))
	peeked, err := s.Peek(t.Context(), "read", "amd64")
	check(t, err)
	check(t, s.Remove("read"))
	wantContents(t, peeked.Files, "a=1")
	check(t, peeked.Close())

	put(t, s, "other")
	w, err := s.NewWriter()
	check(t, err)
	layers, err := w.AddLayers(t.Context(), sourcesOf(tarOf(t, "b=2")), nil)
	check(t, err)
	check(t, s.Remove("other"))
	_, err = w.Commit("written", "amd64", v1.Config{}, layers)
	check(t, err)
	check(t, w.Close())

	p := unpack(t, s, "written")
	check(t, s.Remove("written"))
	wantContents(t, p.Files, "b=2")
	check(t, p.Close())
	if got := stored(t, s); got != 0 {
		t.Errorf("%d files are left after the last reader", got)
	}
}

func TestConcurrentUseLosesNothing(t *testing.T) {
	s := newStore(t)
	shared := tarOf(t, "shared=1")
	var wg sync.WaitGroup
	const users = 8
	for i := range users {
		own := tarOf(t, fmt.Sprint("own=", i))
		wg.Go(func() {
			kept, gone := fmt.Sprint("kept", i), fmt.Sprint("gone", i)
			_, goneErr := tryPut(t, s, gone, "amd64", nil, own, shared)
			removeErr := s.Remove(gone)
			_, keptErr := tryPut(t, s, kept, "amd64", nil, shared, own)
			p, err := s.Payload(t.Context(), kept, "amd64", nil)
			if err == nil {
				err = p.Close()
			}
			_, listErr := s.List()
			if err := errors.Join(goneErr, removeErr, keptErr, err, listErr); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	list, err := s.List()
	check(t, err)
	if len(list) != users {
		t.Fatalf("got %v", list)
	}
	check(t, os.RemoveAll(s.path("cache")))
	for i, summary := range list {
		wantContents(t, unpack(t, s, summary.Name).Files, fmt.Sprintf("own=%d shared=1", i))
	}
}

func TestKilledWriterIsSweptUp(t *testing.T) {
	s := newStore(t)
	put(t, s, "kept", tarOf(t, "a=1"))
	check(t, unpack(t, s, "kept").Close())
	before := stored(t, s)

	self, err := os.Executable()
	check(t, err)
	writer := exec.CommandContext(t.Context(), self)
	writer.Env = append(os.Environ(), stalledWriterEnv+"="+s.dir)
	stdin, err := writer.StdinPipe()
	check(t, err)
	defer stdin.Close()
	stdout, err := writer.StdoutPipe()
	check(t, err)
	check(t, writer.Start())
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "stalled\n" {
		t.Fatalf("the writer said %q, %v", line, err)
	}

	during := stored(t, s)
	check(t, unpack(t, s, "kept").Close())
	if got := stored(t, s); got != during || got <= before {
		t.Errorf("beside a live writer, %d files became %d (%d before it)", during, got, before)
	}

	check(t, writer.Process.Kill())
	if writer.Wait() == nil {
		t.Fatal("the writer ended by itself")
	}
	check(t, unpack(t, s, "kept").Close())
	if got := stored(t, s); got != before {
		t.Errorf("%d files are stored, want %d", got, before)
	}
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	s := newStore(t)
	w, err := s.NewWriter()
	check(t, err)
	failing := LayerSource{WriteTar: func(io.Writer) error { return io.ErrClosedPipe }}
	if _, err := w.AddLayers(t.Context(), append(sourcesOf(tarOf(t, "a=1")), failing), nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	check(t, w.Close())
	if got := stored(t, s); got != 0 {
		t.Errorf("%d files are left", got)
	}
}

func TestDamagedImageCanBeRemadeOrRemoved(t *testing.T) {
	s := newStore(t)
	damage := func() {
		img, err := s.find("shop")
		check(t, err)
		check(t, os.Truncate(s.blobPath(img.variants[0].descriptor.Digest), 10))
		_, err = s.List()
		wantError(t, err, "run `slipway image rm shop:latest`")
	}
	put(t, s, "shop", tarOf(t, "a=1"))
	damage()
	put(t, s, "shop", tarOf(t, "a=1"))
	damage()
	put(t, s, "other")
	check(t, s.Remove("other"))
	check(t, s.Remove("shop"))
	if got := stored(t, s); got != 0 {
		t.Errorf("%d files are left", got)
	}
}
