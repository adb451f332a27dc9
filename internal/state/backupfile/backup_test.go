package backupfile

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/etcd/etcdtest"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/records"
)

// firstFormat was written by the first release, and is never written again. Its keys guard nothing,
// and its snapshot is a few words.
const firstFormat = "testdata/format-1.tar.gz"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func snapshotOf(database string) []byte { return etcdtest.Seal([]byte(database)) }

// serving is a current source.
func serving(contents Contents, snapshot []byte) Source {
	return Source{Name: "master", Current: true, Read: func(_ context.Context, w io.Writer) (Contents, error) {
		_, err := w.Write(snapshot)
		return contents, err
	}}
}

func noVolumes([]corev1.PersistentVolume) (Volumes, error) { return Volumes{}, nil }

// write backs the sample's cluster up.
func write(t *testing.T, path string, sources ...Source) (warnings string, _ error) {
	target, err := NewTarget(path, sampleRecord(), Protection{})
	if err == nil {
		err = target.Write(t.Context(), sources, noVolumes, func(warning string) { warnings += warning + "\n" })
	}
	return warnings, err
}

func sampleRecord() *records.Record {
	return &records.Record{Name: "demo", UID: "4f2c", Generation: 7, Kubernetes: "v1.34.3", Clusterfile: "kind: Cluster\n", Images: []records.Image{{Name: "kubernetes:v1.34.3"}}}
}

func sample(external bool) Contents {
	return Contents{
		Created:      time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		Record:       sampleRecord(),
		Authority:    must(pki.NewAuthority(pki.Options{ExternalEtcd: external})),
		Encryption:   []byte("kind: EncryptionConfiguration\n"),
		ExternalEtcd: external,
	}
}

func wantSample(t *testing.T, got Contents, external bool) {
	t.Helper()
	want := sample(external)
	if !got.Created.Equal(want.Created) || !bytes.Equal(got.Record.Encode(), want.Record.Encode()) ||
		!bytes.Equal(got.Encryption, want.Encryption) || got.ExternalEtcd != external {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	for external, snapshot := range map[bool][]byte{false: installed(t), true: nil} {
		path, contents := filepath.Join(t.TempDir(), "backup.tar.gz"), sample(external)
		must(write(t, path, serving(contents, snapshot)))
		got, gotSnapshot := opened(t, path)
		if wantSample(t, got, external); !bytes.Equal(gotSnapshot, snapshot) {
			t.Error("the snapshot has changed")
		}
		if diff := cmp.Diff(contents.Authority.Files(), got.Authority.Files()); diff != "" {
			t.Error(diff)
		}
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("the mode is %v", mode)
		}
	}
}

func opened(t *testing.T, path string) (Contents, []byte) {
	t.Helper()
	archive, err := Open(path, Keys{})
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var snapshot bytes.Buffer
	must(0, archive.Snapshot(&snapshot))
	return archive.Contents, snapshot.Bytes()
}

func TestTheFirstFormatIsStillRead(t *testing.T) {
	const fingerprint = "sha256:f4dad3d4ede513a3d76175b2a7605adb13756d794751191aa4eb3c6d98b8e262"
	got, snapshot, err := readBackup(must(os.ReadFile(firstFormat)))
	must(0, err)
	if wantSample(t, got, false); got.Authority.Fingerprint() != fingerprint || !bytes.Equal(snapshot, snapshotOf("all the data")) {
		t.Errorf("the CA is %s, and the snapshot %q", got.Authority.Fingerprint(), snapshot)
	}
}

func TestTheNextBackupRemovesWhatAKilledOneLeft(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"demo.partial", "demo.snapshot-0"} {
		must(0, os.WriteFile(filepath.Join(dir, ".slipway-"+name), []byte("keys"), 0o600))
	}
	must(write(t, filepath.Join(dir, "later.tar.gz"), serving(sample(false), installed(t))))
	if left := must(os.ReadDir(dir)); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestOnlyABackupIsReplaced(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes")
	if err := os.WriteFile(notes, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{notes: "not replaced", dir: "not a plain file", "-": "not a plain file", filepath.Join(dir, "a", "b"): "no folder"} {
		if _, err := write(t, path, serving(sample(true), nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if err := CheckTarget(firstFormat); err != nil {
		t.Error(err)
	}
}

type item struct{ name, content string }

// repacked is the first format's archive with its entries edited, and gzip's own checksum right.
func repacked(edit func([]item) []item) []byte {
	entries := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(firstFormat))))))
	var items []item
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		items = append(items, item{header.Name, string(must(io.ReadAll(entries)))})
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, each := range edit(items) {
		must(0, archive.WriteHeader(&tar.Header{Name: each.name, Size: int64(len(each.content))}))
		must(io.WriteString(archive, each.content))
	}
	must(0, errors.Join(archive.Close(), compressed.Close()))
	return packed.Bytes()
}

func replacing(name, old, with string) []byte {
	return repacked(func(items []item) []item {
		i := slices.IndexFunc(items, func(each item) bool { return each.name == name })
		items[i].content = strings.Replace(items[i].content, old, with, 1)
		return items
	})
}

// packed has a true manifest, and so is wrong only in what it holds.
func packed(t *testing.T, edit func(pki.Files)) []byte {
	contents := sample(false)
	files := contents.Authority.Files()
	files[recordEntry], files[snapshotEntry] = contents.Record.Encode(), installed(t)
	edit(files)
	var parts []part
	for name, content := range files {
		parts = append(parts, inMemory(name, content))
	}
	var archive bytes.Buffer
	must(0, pack(&archive, manifest{Format: format}, parts, nil))
	return archive.Bytes()
}

func open(dir string, content []byte) error {
	path := filepath.Join(dir, "backup.tar.gz")
	must(0, os.WriteFile(path, content, 0o600))
	archive, err := Open(path, Keys{})
	if err == nil {
		archive.Close()
	}
	return err
}

func TestBadFilesAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		content []byte
		want    error
		words   string
	}{
		"empty":            {nil, ErrForeign, "backup.tar.gz is not a backup"},
		"a bare snapshot":  {snapshotOf("data"), ErrForeign, ""},
		"another tar.gz":   {repacked(func(items []item) []item { return items[1:] }), ErrForeign, ""},
		"a newer format":   {replacing(manifestEntry, `"format": 1`, `"format": 3, "entries": 5`), ErrNewer, "format 3"},
		"no format":        {replacing(manifestEntry, `"format": 1,`, ""), ErrDamaged, "manifest"},
		"an edited record": {replacing(recordEntry, "demo", "dome"), ErrDamaged, "record.json does not match"},
		"an edited etcd":   {replacing(snapshotEntry, "all", "any"), ErrDamaged, "checksum"},
		"an entry less":    {repacked(func(items []item) []item { return items[:len(items)-1] }), ErrDamaged, "ends early"},
		"an entry more":    {repacked(func(items []item) []item { return append(items, item{"more", ""}) }), ErrDamaged, "more"},
		"an unknown entry": {packed(t, func(f pki.Files) { f["../other"] = nil }), ErrDamaged, "../other"},
		"a huge entry":     {packed(t, func(f pki.Files) { f[encryptionEntry] = make([]byte, maxSmallEntry+1) }), ErrDamaged, "16 MiB"},
		"no snapshot":      {packed(t, func(f pki.Files) { delete(f, snapshotEntry) }), ErrDamaged, "no snapshot"},
		"half a snapshot":  {packed(t, func(f pki.Files) { f[snapshotEntry] = f[snapshotEntry][1:] }), ErrDamaged, "checksum"},
		"no CA key":        {packed(t, func(f pki.Files) { delete(f, "pki/ca.key") }), ErrDamaged, "pki/ca.key is missing"},
		"no database":      {must(os.ReadFile(firstFormat)), etcd.ErrCorrupt, "backup.tar.gz cannot be restored"},
		"an empty cluster": {packed(t, func(f pki.Files) { f[snapshotEntry] = emptied(t) }), ErrEmptyCluster, "lost its data"},
		"no base":          {packed(t, func(f pki.Files) { f[recordEntry] = records.Record{UID: "4f2c"}.Encode() }), ErrDamaged, "no base"},
	} {
		if err := open(t.TempDir(), test.content); !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.words) {
			t.Errorf("%s: got %v, want %v with %q", name, err, test.want, test.words)
		}
	}
	if err := open(t.TempDir(), packed(t, func(pki.Files) {})); err != nil {
		t.Errorf("with no edit: %v", err)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole, dir := must(os.ReadFile(firstFormat)), t.TempDir()
	for length := range whole {
		// Too little may be left to tell whose it is.
		if err := open(dir, whole[:length]); !errors.Is(err, ErrDamaged) && (length > 400 || !errors.Is(err, ErrForeign)) {
			t.Fatalf("%d of %d bytes: got %v", length, len(whole), err)
		}
	}
}
