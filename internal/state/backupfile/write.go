package backupfile

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// Write makes a backup that only its owner can read, from the best of the sources. The path changes
// only once all is checked and on disk. The caller holds the cluster's lock.
func (t *Target) Write(ctx context.Context, sources []Source, warn func(string)) error {
	best, err := t.choose(ctx, sources, warn)
	if err != nil {
		return err
	}
	defer best.discard()
	if t.earlier != nil {
		if err := checkSuccessor(t.earlier.data, best.data); err != nil {
			return kept(t.path, err)
		}
	}
	files := best.Authority.Files()
	files[recordEntry], files[clusterfileEntry] = best.Record.Encode(), []byte(best.Record.Clusterfile)
	if best.Encryption != nil {
		files[encryptionEntry] = best.Encryption
	}
	var parts []part
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if len(files[name]) > maxSmallEntry {
			return fmt.Errorf("%s is larger than the limit of %d MiB", name, maxSmallEntry>>20)
		}
		parts = append(parts, inMemory(name, files[name]))
	}
	if !best.ExternalEtcd {
		parts = append(parts, best.snapshot.part())
	}
	return t.replace(func(w io.Writer) error {
		return pack(w, manifest{Format: format, Created: best.Created.UTC(), ExternalEtcd: best.ExternalEtcd}, parts)
	})
}

// part is an entry that is to be written.
type part struct {
	entry
	content io.Reader
}

func inMemory(name string, content []byte) part {
	sum := sha256.Sum256(content)
	return part{entry{name, int64(len(content)), hex.EncodeToString(sum[:])}, bytes.NewReader(content)}
}

func pack(w io.Writer, head manifest, parts []part) error {
	for _, each := range parts {
		head.Entries = append(head.Entries, each.entry)
	}
	encoded, err := json.MarshalIndent(head, "", "  ")
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, each := range append([]part{inMemory(manifestEntry, append(encoded, '\n'))}, parts...) {
		if err := archive.WriteHeader(&tar.Header{Name: each.Name, Size: each.Size, Mode: 0o600, ModTime: head.Created}); err != nil {
			return err
		}
		if _, err := io.Copy(archive, each.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (t *Target) replace(write func(io.Writer) error) error {
	folder := filepath.Dir(t.path)
	partial, discard, err := scratchIn(folder, t.cluster.Name+".partial")
	if err != nil {
		return err
	}
	defer discard()
	if err := write(partial); err != nil {
		return fmt.Errorf("write %s: %w", t.path, err)
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	// A restore will read it in the same way. Its checksums vouch for the snapshot, which has been walked.
	if err := (&Archive{file: partial}).Snapshot(io.Discard); err != nil {
		return fmt.Errorf("the new backup cannot be read back, so %s is as it was: %w", t.path, err)
	}
	written, err := partial.Stat()
	if err = errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if found, err := os.Lstat(partial.Name()); err != nil || !os.SameFile(written, found) {
		return fmt.Errorf("another backup of a cluster of this name is being written to %s: run this again", folder)
	}
	if err := os.Rename(partial.Name(), t.path); err != nil {
		return err
	}
	if opened, err := os.Open(folder); err == nil {
		_, _ = opened.Sync(), opened.Close() // not every system can sync a folder
	}
	return nil
}
