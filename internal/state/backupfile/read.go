package backupfile

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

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
}

// Open reads a backup to its end, and proves that its database is sound and holds its cluster. That
// takes room for the database in the folder for temporary files. The caller closes the backup.
func Open(path string) (*Archive, error) {
	archive, err := openIn(path, os.TempDir(), "snapshot-"+rand.Text())
	if err == nil {
		return archive, nil
	} else if archive != nil {
		archive.Close()
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w: set TMPDIR to a folder with room for etcd's database", err)
	}
	return nil, err
}

// openIn unpacks the snapshot to a scratch file of that name. Along with an error, it may return an
// archive with what could be read.
func openIn(path, folder, name string) (*Archive, error) {
	if found, err := os.Stat(path); err != nil {
		return nil, err
	} else if !found.Mode().IsRegular() {
		return nil, fmt.Errorf("%s %w: it is not a plain file", path, ErrForeign)
	}
	snapshot, err := newSpool(folder, name)
	if err != nil {
		return nil, err
	}
	defer snapshot.discard()
	archive := &Archive{}
	if archive.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if archive.Contents, err = archive.read(snapshot); err != nil || archive.ExternalEtcd {
		return archive, err
	}
	if archive.data, err = snapshot.check(archive.Record.UID, archive.Encryption); err != nil {
		return archive, fmt.Errorf("%s cannot be restored: %w", path, err)
	}
	return archive, nil
}

// Close releases the file.
func (a *Archive) Close() { _ = a.file.Close() }

// Snapshot writes etcd's snapshot, as [etcd.Client.Snapshot] gave it.
func (a *Archive) Snapshot(w io.Writer) error {
	_, err := a.read(w)
	return err
}

func (a *Archive) read(snapshot io.Writer) (Contents, error) {
	if _, err := a.file.Seek(0, io.SeekStart); err != nil {
		return Contents{}, err
	}
	r, err := newReader(a.file)
	var contents Contents
	if err == nil {
		contents, err = r.contents(snapshot)
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); err != nil && !ofDisk {
		err = fmt.Errorf("%s %w", a.file.Name(), err)
	}
	return contents, err
}

// reader is an archive whose manifest has been read.
type reader struct {
	manifest
	stream  io.Reader
	entries *tar.Reader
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
	if json.Unmarshal(encoded, &version) == nil && version.Format > format {
		return nil, fmt.Errorf("has format %d, which %w", version.Format, ErrNewer)
	}
	if json.Unmarshal(encoded, &r.manifest) != nil || r.Format != format {
		return nil, damaged(errors.New("its manifest cannot be read"))
	}
	return r, nil
}

func (r *reader) contents(snapshot io.Writer) (Contents, error) {
	files, err := r.files(snapshot)
	if err != nil {
		return Contents{}, damaged(err)
	}
	contents := Contents{Created: r.Created, ExternalEtcd: r.ExternalEtcd, Encryption: files[encryptionEntry]}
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
	if header, err := r.entries.Next(); err == nil {
		return nil, fmt.Errorf("its entry %q is not in the manifest", header.Name)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	// gzip's own checksum, which covers the manifest, comes last.
	_, err := io.Copy(io.Discard, r.stream)
	return files, err
}
