package backupfile

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/state/records"
)

// Write makes a backup that only its owner can read, from the best of the sources. The path changes
// only once all is checked and on disk. The caller holds the cluster's lock.
func (t *Target) Write(ctx context.Context, sources []Source, choose ChooseVolumes, warn func(string)) error {
	best, err := t.choose(ctx, sources, warn)
	if err != nil {
		return err
	}
	defer best.discard()
	volumes, err := choose(best.data.persistentVolumes())
	if err != nil {
		return err
	}
	return t.write(best, volumes)
}

// WriteScratch makes a backup with no volumes, in the place of whatever is at path.
func WriteScratch(ctx context.Context, path string, of *records.Record, source Source, to age.Recipient) error {
	target := &Target{path: path, cluster: of, protection: Protection{Recipients: []age.Recipient{to}}}
	got, err := target.fetch(ctx, source, 0)
	if err != nil {
		return err
	}
	defer got.discard()
	return target.write(got, Volumes{})
}

func (t *Target) write(best *candidate, volumes Volumes) error {
	best.Volumes = volumes.Sets
	about := summarise(best.Contents, best.data)
	if t.earlier != nil {
		if err := checkSuccessor(*t.earlier, about, volumes); err != nil {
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
	head := manifest{Format: about.Format, Created: about.Created, ExternalEtcd: best.ExternalEtcd, Volumes: volumes.Sets}
	return t.replace(func(w io.Writer) error {
		encrypted, err := t.protection.encrypt(w, about)
		if err != nil {
			return err
		}
		if err := whileReading(encrypted, func(w io.Writer) error { return pack(w, head, parts, volumes.Copy) }); err != nil {
			return err
		}
		return encrypted.Close()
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

func pack(w io.Writer, head manifest, parts []part, copySet func(VolumeSet, io.Writer) error) error {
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
	if err := packVolumes(archive, head, copySet); err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// whileReading reads what is written as a restore will, which cannot be done later for want of a private key.
func whileReading(w io.Writer, write func(io.Writer) error) error {
	stream, feed := io.Pipe()
	var reading errgroup.Group
	reading.Go(func() error {
		_, err := readStream(stream, io.Discard, skipVolume)
		if err != nil {
			err = fmt.Errorf("the new backup cannot be read back: it %w", err)
		}
		stream.CloseWithError(err)
		return err
	})
	err := write(io.MultiWriter(w, feed))
	feed.CloseWithError(err)
	return cmp.Or(err, reading.Wait())
}

func (t *Target) replace(write func(io.Writer) error) error {
	folder := filepath.Dir(t.path)
	partial, discard, err := scratchIn(folder, t.cluster.Name+".partial")
	if err != nil {
		return err
	}
	defer discard()
	sent, stored := crc32.NewIEEE(), crc32.NewIEEE()
	buffered := bufio.NewWriterSize(io.MultiWriter(partial, sent), 256<<10)
	if err := write(buffered); err != nil {
		return fmt.Errorf("%s is as it was: %w", t.path, err)
	}
	if err := errors.Join(buffered.Flush(), partial.Sync()); err != nil {
		return fmt.Errorf("write %s: %w", t.path, err)
	}
	if _, err := io.Copy(stored, io.NewSectionReader(partial, 0, math.MaxInt64)); err != nil || stored.Sum32() != sent.Sum32() {
		return errors.Join(fmt.Errorf("the disk does not give back what was written, so %s is as it was", t.path), err)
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
