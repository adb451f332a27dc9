package backupfile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/records"
)

// Target is a path to which one cluster's backup may be written.
type Target struct {
	path       string
	cluster    *records.Record
	protection Protection
	// earlier is of the sound backup that is there now, if any.
	earlier *summary
}

// summary is what decides whether one backup may replace another.
type summary struct {
	Format   int       `json:"format"`
	Cluster  string    `json:"cluster"`
	UID      string    `json:"uid"`
	Created  time.Time `json:"created"`
	Origin   types.UID `json:"origin"`
	Revision int64     `json:"revision"`
	// Volumes has a digest of each one's name.
	Volumes []uint32 `json:"volumes"`
}

func summarise(contents Contents, found data) summary {
	about := summary{formatFor(contents.Volumes), contents.Record.Name, contents.Record.UID, contents.Created.UTC(), found.origin, found.revision, nil}
	for _, set := range contents.Volumes {
		for _, folder := range set.Folders {
			about.Volumes = append(about.Volumes, digestOf(folder))
		}
	}
	return about
}

func digestOf(folder string) uint32 { return crc32.ChecksumIEEE([]byte(folder)) }

// CheckTarget returns an error unless path is free or may hold a backup that this Slipway can read, in a folder that exists.
func CheckTarget(path string) error {
	_, err := inspectTarget(path)
	return err
}

// inspectTarget returns the lock of an encrypted file.
func inspectTarget(path string) (*lock, error) {
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return nil, fmt.Errorf("there is no folder %s for the backup: make it, or choose another", filepath.Dir(path))
	}
	found, err := os.Lstat(path)
	switch {
	case path == "-" || (err == nil && !found.Mode().IsRegular()):
		return nil, fmt.Errorf("%s is not a plain file: name one, such as backup.tar.gz", path)
	case errors.Is(err, os.ErrNotExist) || (err == nil && found.Size() == 0):
		return nil, nil
	case err != nil:
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	switch locked, err := lockOf(file); {
	case err != nil, locked != nil && locked.about == nil && !locked.byPassphrase:
		return nil, kept(path, fmt.Errorf("it %w, and %w", ErrLocked, ErrForeign))
	case locked != nil && locked.about != nil && locked.about.Format > formatWithVolumes:
		return nil, kept(path, fmt.Errorf("it %w", ErrNewer))
	case locked != nil:
		return locked, nil
	}
	if _, err := newReader(file); errors.Is(err, ErrForeign) || errors.Is(err, ErrNewer) {
		return nil, kept(path, fmt.Errorf("it %w", err))
	}
	return nil, nil
}

func kept(path string, why error) error {
	return fmt.Errorf("%s is not replaced, since %w: choose another name, or remove that file", path, why)
}

// NewTarget reads what is at path, and returns an error if that is not the cluster's to replace.
func NewTarget(path string, of *records.Record, protection Protection) (*Target, error) {
	locked, err := inspectTarget(path)
	if err != nil {
		return nil, err
	}
	target := &Target{path: path, cluster: of, protection: protection}
	var earlier *summary
	if locked != nil && locked.about != nil {
		earlier = locked.about
	} else {
		earlier, err = target.readEarlier()
	}
	switch {
	case earlier != nil && earlier.UID != of.UID:
		return nil, kept(path, fmt.Errorf("it is the backup of another cluster, named %s, from %s", earlier.Cluster, earlier.Created.Format(time.RFC3339)))
	case locked != nil && !protection.Encrypts():
		return nil, kept(path, errors.New("it is encrypted, and this backup would not be"))
	case errors.Is(err, ErrLocked):
		return nil, kept(path, errors.New("it is encrypted with a passphrase that this backup does not have"))
	case locked != nil && errors.Is(err, ErrForeign):
		return nil, kept(path, err)
	}
	for _, nothingToLose := range []error{os.ErrNotExist, ErrForeign, ErrDamaged, ErrEmptyCluster, etcd.ErrCorrupt} {
		if errors.Is(err, nothingToLose) { // the only foreign file that gets here is an empty one
			return target, nil
		}
	}
	if err != nil {
		return nil, kept(path, err)
	}
	target.earlier = earlier
	return target, nil
}

// readEarlier may return what could be read along with an error.
func (t *Target) readEarlier() (*summary, error) {
	earlier, err := openFile(t.path, Keys{Passphrase: func() (string, error) { return t.protection.Passphrase, nil }})
	if err != nil {
		return nil, err
	}
	defer earlier.Close()
	if err = earlier.check(filepath.Dir(t.path), t.cluster.Name+".earlier", nil); earlier.Record == nil {
		return nil, err
	}
	return new(summarise(earlier.Contents, earlier.data)), err
}

// Path is where the backup goes.
func (t *Target) Path() string { return t.path }

// checkSuccessor returns an error unless next is a later state of all the data that an earlier backup holds.
func checkSuccessor(earlier, next summary, volumes Volumes) error {
	switch {
	case earlier.Origin != "" && next.Origin != "" && earlier.Origin != next.Origin:
		return errors.New("the cluster has started over on an empty etcd after it was written, and only it has the data from before")
	case next.Revision < earlier.Revision:
		return fmt.Errorf("it holds later data (revision %d) than the masters have now (%d)", earlier.Revision, next.Revision)
	case len(earlier.Volumes) > 0 && volumes.Partial,
		slices.ContainsFunc(volumes.Lacking, func(folder string) bool { return slices.Contains(earlier.Volumes, digestOf(folder)) }):
		return errors.New("it holds volumes, and this backup would lack some")
	}
	return nil
}
