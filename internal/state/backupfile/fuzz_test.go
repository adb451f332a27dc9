package backupfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/image/testdata/tarscript"
)

func readBackup(archive []byte) (Contents, []byte, error) {
	r, err := newReader(bytes.NewReader(archive))
	if err != nil {
		return Contents{}, nil, err
	}
	var snapshot bytes.Buffer
	contents, err := r.contents(&snapshot)
	return contents, snapshot.Bytes(), err
}

func gzipped(plain []byte) []byte {
	var archive bytes.Buffer
	compressor := must(gzip.NewWriterLevel(&archive, gzip.NoCompression))
	must(compressor.Write(plain))
	must(0, compressor.Close())
	return archive.Bytes()
}

// The input is compressed only afterwards, so that changes reach tar and the manifest.
// A changed backup is refused for a known reason, or has the keys and the record that it had.
func FuzzArchive(f *testing.F) {
	whole := must(os.ReadFile(firstFormat))
	want, _, err := readBackup(whole)
	must(0, err)
	f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(whole))))))
	f.Fuzz(func(t *testing.T, plain []byte) {
		switch got, _, err := readBackup(gzipped(plain)); {
		case errors.Is(err, ErrForeign) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewer):
		case err != nil:
			t.Errorf("refused for no known reason: %v", err)
		case got.Authority.Fingerprint() != want.Authority.Fingerprint() || !bytes.Equal(got.Record.Encode(), want.Record.Encode()):
			t.Errorf("got %+v", got)
		}
	})
}

func TestAHoleIsNoSnapshot(t *testing.T) {
	const size = 1 << 60
	head := must(json.Marshal(manifest{Format: format, Entries: []entry{{Name: snapshotEntry, Size: size}}}))
	plain := tarscript.Pack(manifestEntry + "=" + string(head))
	const closingBlocks = 1024
	plain = append(plain[:len(plain)-closingBlocks], tarscript.Sparse(snapshotEntry, size)...)
	if err := open(t.TempDir(), gzipped(plain)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), snapshotEntry) {
		t.Errorf("got %v", err)
	}
}

// Here the checksums are right, so that changes reach what reads each entry.
// What is accepted can be written and read again.
func FuzzEntry(f *testing.F) {
	files := must(must(newReader(bytes.NewReader(must(os.ReadFile(firstFormat))))).files(io.Discard))
	files[snapshotEntry] = snapshotOf("data")
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		f.Add(uint8(i), files[name])
	}
	repack := func(changes pki.Files) []byte {
		changed := maps.Clone(files)
		maps.Copy(changed, changes)
		var parts []part
		for _, name := range names {
			parts = append(parts, inMemory(name, changed[name]))
		}
		var archive bytes.Buffer
		must(0, pack(&archive, manifest{Format: format}, parts, nil))
		return archive.Bytes()
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		first, snapshot, err := readBackup(repack(pki.Files{names[int(which)%len(names)]: content}))
		if err != nil {
			return
		}
		written := first.Authority.Files()
		written[recordEntry], written[snapshotEntry] = first.Record.Encode(), snapshot
		second, _, err := readBackup(repack(written))
		if err != nil || second.Authority.Fingerprint() != first.Authority.Fingerprint() || !bytes.Equal(second.Record.Encode(), written[recordEntry]) {
			t.Errorf("%+v came back as %+v (%v)", first, second, err)
		}
	})
}
