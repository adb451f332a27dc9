package backupfile

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// partSize bounds the memory for a stream, whose length tar would need ahead of it.
const partSize = 4 << 20

// VolumeSet is the volumes of one node that were copied at the same instant, since pods share them.
type VolumeSet struct {
	Node string `json:"node"`
	// Folders are their names among the node's volumes.
	Folders []string `json:"folders"`
	// Bytes is the room that they took on its disk.
	Bytes int64 `json:"bytes"`
	// Length is that of their stream. Open sets it.
	Length int64 `json:"-"`
}

// Volumes are those that a backup is to hold.
type Volumes struct {
	Sets []VolumeSet
	// Copy writes one of the Sets as a stream.
	Copy func(set VolumeSet, w io.Writer) error
	// Lacking are the folders of others that the cluster has. Partial says that there may be more.
	Lacking []string
	Partial bool
}

// ChooseVolumes is shown those that the backup's snapshot has.
type ChooseVolumes func([]corev1.PersistentVolume) (Volumes, error)

func (s VolumeSet) check() error {
	for _, folder := range s.Folders {
		if folder == "" || folder[0] == '.' || strings.ContainsAny(folder, "/\x00") {
			return fmt.Errorf("%q is not the name of a volume", folder)
		}
	}
	if len(s.Folders) == 0 || s.Bytes < 0 {
		return errors.New("its list of volumes cannot be read")
	}
	return nil
}

func partName(set, part int) string { return fmt.Sprintf("volumes/%d.tar.%06d", set, part) }

// partWriter makes an entry of each write.
type partWriter struct {
	archive   *tar.Writer
	created   time.Time
	set, part int
}

func (w *partWriter) Write(p []byte) (int, error) {
	if err := w.archive.WriteHeader(&tar.Header{Name: partName(w.set, w.part), Size: int64(len(p)), Mode: 0o600, ModTime: w.created}); err != nil {
		return 0, err
	}
	w.part++
	return w.archive.Write(p)
}

func packVolumes(archive *tar.Writer, head manifest, copySet func(VolumeSet, io.Writer) error) error {
	for i, set := range head.Volumes {
		parts := bufio.NewWriterSize(&partWriter{archive: archive, created: head.Created, set: i}, partSize)
		if err := copySet(set, parts); err != nil {
			return err
		}
		if err := parts.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// partReader joins the parts of one set. The archive stands at the first.
type partReader struct {
	*reader
	set, part int
	err       error
}

func (r *partReader) Read(p []byte) (n int, _ error) {
	for n == 0 && r.err == nil && len(p) > 0 {
		if n, r.err = r.entries.Read(p); !errors.Is(r.err, io.EOF) {
			continue
		}
		r.part++
		if r.err = r.advance(); r.err == nil && !r.isAt(partName(r.set, r.part)) {
			r.err = io.EOF
		}
	}
	return n, r.err
}

// volumes reads the rest of the archive. visit may leave a set unread.
func (r *reader) volumes(visit func(VolumeSet, io.Reader) error) error {
	for i, set := range r.Volumes {
		if !r.isAt(partName(i, 0)) {
			return damaged(fmt.Errorf("it lacks the data of %s", strings.Join(set.Folders, ", ")))
		}
		content := &partReader{reader: r, set: i}
		if err := visit(set, content); err != nil {
			return err
		}
		var err error
		if r.Volumes[i].Length, err = io.Copy(io.Discard, content); err != nil {
			return damaged(err)
		}
	}
	if err := r.end(); err != nil {
		return damaged(err)
	}
	return nil
}

func skipVolume(VolumeSet, io.Reader) error { return nil }
