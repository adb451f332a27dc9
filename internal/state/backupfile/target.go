package backupfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/records"
)

// Target is a path to which one cluster's backup may be written.
type Target struct {
	path    string
	cluster *records.Record
	// earlier is the sound backup that is there now, if any.
	earlier *Archive
}

// CheckTarget returns an error unless path is free or holds a backup that this Slipway can read, in a folder that exists.
func CheckTarget(path string) error {
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return fmt.Errorf("there is no folder %s for the backup: make it, or choose another", filepath.Dir(path))
	}
	found, err := os.Lstat(path)
	switch {
	case path == "-" || (err == nil && !found.Mode().IsRegular()):
		return fmt.Errorf("%s is not a plain file: name one, such as backup.tar.gz", path)
	case errors.Is(err, os.ErrNotExist) || (err == nil && found.Size() == 0):
		return nil
	case err != nil:
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := newReader(file); errors.Is(err, ErrForeign) || errors.Is(err, ErrNewer) {
		return kept(path, fmt.Errorf("it %w", err))
	}
	return nil
}

func kept(path string, why error) error {
	return fmt.Errorf("%s is not replaced, since %w: choose another name, or remove that file", path, why)
}

// NewTarget reads what is at path, and returns an error if that is not the cluster's to replace.
func NewTarget(path string, of *records.Record) (*Target, error) {
	if err := CheckTarget(path); err != nil {
		return nil, err
	}
	target := &Target{path: path, cluster: of}
	earlier, err := openIn(path, filepath.Dir(path), of.Name+".earlier")
	if earlier != nil {
		earlier.Close()
		if record := earlier.Record; record != nil && record.UID != of.UID {
			return nil, kept(path, fmt.Errorf("it is the backup of another cluster, named %s, from %s", record.Name, earlier.Created.Format(time.RFC3339)))
		}
	}
	for _, nothingToLose := range []error{os.ErrNotExist, ErrForeign, ErrDamaged, ErrEmptyCluster, etcd.ErrCorrupt} {
		if errors.Is(err, nothingToLose) { // CheckTarget has let through no foreign file but an empty one
			return target, nil
		}
	}
	if err != nil {
		return nil, kept(path, err)
	}
	target.earlier = earlier
	return target, nil
}

// Path is where the backup goes.
func (t *Target) Path() string { return t.path }

// checkSuccessor returns an error unless next is a later state of the data that an earlier backup holds.
func checkSuccessor(earlier, next data) error {
	switch {
	case earlier.origin != "" && next.origin != "" && earlier.origin != next.origin:
		return errors.New("the cluster has started over on an empty etcd after it was written, and only it has the data from before")
	case next.revision < earlier.revision:
		return fmt.Errorf("it holds later data (revision %d) than the masters have now (%d)", earlier.revision, next.revision)
	}
	return nil
}
