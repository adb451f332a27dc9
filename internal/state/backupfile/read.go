package backupfile

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"syscall"

	"filippo.io/age"
	"github.com/klauspost/compress/gzip"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/records"
)

// Archive is a backup that has been checked in full.
type Archive struct {
	Contents
	data data
	file *os.File
	// key is nil unless the file is encrypted.
	key age.Identity
}

// Open reads a backup to its end, and proves that its database is sound and holds its cluster. That
// takes room for the database in the folder for temporary files. The caller closes the backup.
func Open(path string, keys Keys) (*Archive, error) {
	archive, err := openFile(path, keys)
	if err != nil {
		return nil, err
	}
	if err = archive.check(os.TempDir(), "snapshot-"+rand.Text(), skipVolume); err == nil {
		return archive, nil
	}
	archive.Close()
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w: set TMPDIR to a folder with room for etcd's database", err)
	}
	return nil, err
}

// RecordIn returns a backup's record, and checks neither its database nor its volumes.
func RecordIn(path string, keys Keys) (*records.Record, error) {
	archive, err := openFile(path, keys)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	contents, err := archive.read(io.Discard, nil)
	return contents.Record, err
}

func openFile(path string, keys Keys) (*Archive, error) {
	if found, err := os.Stat(path); err != nil {
		return nil, err
	} else if !found.Mode().IsRegular() {
		return nil, fmt.Errorf("%s %w: it is not a plain file", path, ErrForeign)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	archive := &Archive{file: file}
	locked, err := lockOf(file)
	if locked != nil {
		archive.key, err = locked.open(keys)
	}
	if err != nil {
		archive.Close()
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return archive, nil
}

// check unpacks the snapshot to a scratch file of that name. After an error, the archive has what could be read.
func (a *Archive) check(folder, name string, visit func(VolumeSet, io.Reader) error) error {
	snapshot, err := newSpool(folder, name)
	if err != nil {
		return err
	}
	defer snapshot.discard()
	if a.Contents, err = a.read(snapshot, visit); err != nil || a.ExternalEtcd {
		return err
	}
	if a.data, err = snapshot.check(a.Record.UID, a.Encryption); err != nil {
		return fmt.Errorf("%s cannot be restored: %w", a.file.Name(), err)
	}
	a.PersistentVolumes = a.data.persistentVolumes()
	return nil
}

// Close releases the file.
func (a *Archive) Close() { _ = a.file.Close() }

// Snapshot writes etcd's snapshot, as [etcd.Client.Snapshot] gave it.
func (a *Archive) Snapshot(w io.Writer) error {
	_, err := a.read(w, nil)
	return err
}

// EachVolumeSet gives visit the stream of each, in their order.
func (a *Archive) EachVolumeSet(visit func(VolumeSet, io.Reader) error) error {
	var own error
	_, err := a.read(io.Discard, func(set VolumeSet, content io.Reader) error {
		own = visit(set, content)
		return own
	})
	return cmp.Or(own, err)
}

// read stops before the volumes if visit is nil.
func (a *Archive) read(snapshot io.Writer, visit func(VolumeSet, io.Reader) error) (contents Contents, err error) {
	var plain io.Reader = io.NewSectionReader(a.file, 0, math.MaxInt64)
	if a.key != nil {
		if plain, err = age.Decrypt(plain, a.key); err != nil {
			err = damaged(err)
		}
	}
	if err == nil {
		contents, err = readStream(plain, snapshot, visit)
	}
	if errors.Is(err, ErrForeign) && a.key != nil {
		err = fmt.Errorf("%w, or %w at its start", err, ErrDamaged)
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); err != nil && !ofDisk {
		err = fmt.Errorf("%s %w", a.file.Name(), err)
	}
	return contents, err
}

func readStream(plain io.Reader, snapshot io.Writer, visit func(VolumeSet, io.Reader) error) (Contents, error) {
	r, err := newReader(plain)
	if err != nil {
		return Contents{}, err
	}
	contents, err := r.contents(snapshot)
	if err == nil && visit != nil {
		err = r.volumes(visit)
	}
	return contents, err
}

// reader is an archive whose manifest has been read.
type reader struct {
	manifest
	stream  io.Reader
	entries *tar.Reader
	// next is the entry that follows those of the manifest's Entries, or nil at the end.
	next *tar.Header
}

func (r *reader) advance() (err error) {
	if r.next, err = r.entries.Next(); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *reader) isAt(name string) bool {
	return r.next != nil && r.next.Name == name && !image.IsSparse(r.next)
}

// end fails unless nothing more follows.
func (r *reader) end() error {
	if r.next != nil {
		return fmt.Errorf("its entry %q is not in the manifest", r.next.Name)
	}
	// gzip's own checksum, which covers the manifest and the volumes, comes last.
	_, err := io.Copy(io.Discard, r.stream)
	return err
}

// damaged blames the archive for all but a failure of a disk.
func damaged(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return err
	} else if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: it ends early; copy it again", ErrDamaged)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

func newReader(file io.Reader) (*reader, error) {
	stream, err := gzip.NewReader(file)
	if err != nil {
		return nil, ErrForeign
	}
	r := &reader{stream: stream, entries: tar.NewReader(stream)}
	header, err := r.entries.Next()
	if err != nil || header.Name != manifestEntry || header.Size > maxSmallEntry {
		return nil, ErrForeign
	}
	encoded, err := io.ReadAll(r.entries)
	if err != nil {
		return nil, damaged(err)
	}
	// A later format may give the other fields other types.
	var version struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(encoded, &version) == nil && version.Format > formatWithVolumes {
		return nil, fmt.Errorf("has format %d, which %w", version.Format, ErrNewer)
	}
	if json.Unmarshal(encoded, &r.manifest) != nil || r.Format != formatFor(r.Volumes) {
		return nil, damaged(errors.New("its manifest cannot be read"))
	}
	for _, set := range r.Volumes {
		if err := set.check(); err != nil {
			return nil, damaged(err)
		}
	}
	return r, nil
}

func (r *reader) contents(snapshot io.Writer) (Contents, error) {
	files, err := r.files(snapshot)
	if err != nil {
		return Contents{}, damaged(err)
	}
	contents := Contents{Created: r.Created, ExternalEtcd: r.ExternalEtcd, Encryption: files[encryptionEntry], Volumes: r.Volumes}
	load := pki.LoadAuthority
	if r.ExternalEtcd {
		load = pki.LoadAuthorityWithoutEtcd
	} else if _, found := files[snapshotEntry]; !found {
		return Contents{}, damaged(errors.New("it has no snapshot of etcd"))
	}
	if contents.Authority, err = load(files); err != nil {
		return Contents{}, damaged(err)
	}
	if contents.Record, err = records.Decode(files[recordEntry]); err != nil {
		return Contents{}, fmt.Errorf("cannot be used: %w", err)
	} else if len(contents.Record.Images) == 0 {
		return Contents{}, damaged(errors.New("its record names no base"))
	}
	return contents, nil
}

// files returns each entry's content. The snapshot's is empty, and goes to snapshot instead.
func (r *reader) files(snapshot io.Writer) (pki.Files, error) {
	known := append(pki.AuthorityPaths(), recordEntry, clusterfileEntry, encryptionEntry, snapshotEntry)
	files := pki.Files{}
	for _, listed := range r.Entries {
		header, err := r.entries.Next()
		if err != nil {
			return nil, err
		}
		if _, twice := files[listed.Name]; twice || !slices.Contains(known, listed.Name) || header.Name != listed.Name || header.Size != listed.Size || image.IsSparse(header) {
			return nil, fmt.Errorf("its entry %q is not the one that belongs there", header.Name)
		}
		var content bytes.Buffer
		sum := sha256.New()
		switch source := io.TeeReader(r.entries, sum); {
		case listed.Name == snapshotEntry:
			err = etcd.CopySnapshot(snapshot, source)
		case listed.Size > maxSmallEntry:
			err = fmt.Errorf("%s is larger than the limit of %d MiB", listed.Name, maxSmallEntry>>20)
		default:
			_, err = content.ReadFrom(source)
		}
		if err != nil {
			return nil, err
		} else if hex.EncodeToString(sum.Sum(nil)) != listed.SHA256 {
			return nil, fmt.Errorf("%s does not match its checksum", listed.Name)
		}
		files[listed.Name] = content.Bytes()
	}
	if err := r.advance(); err != nil || len(r.Volumes) > 0 {
		return files, err
	}
	return files, r.end()
}
