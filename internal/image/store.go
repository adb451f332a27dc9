// Package image keeps cluster images in a local OCI layout, with no daemon.
//
// Any number of processes may share a store. Every file appears by rename, so
// none is ever seen half written, and a name appears only after its blobs.
package image

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// storeFormat is the version of everything in the store's folder, cache included.
const storeFormat = 1

// The store's files and folders. The first three make the OCI layout.
const (
	layoutFile     = "oci-layout"
	indexFile      = "index.json"
	blobsDir       = "blobs"
	formatFile     = "slipway-store.json"
	cachedFilesDir = "cache/files"
	listingsDir    = "cache/layers"
	incomingDir    = "incoming"
	useLock        = "use.lock"
	indexLock      = "index.lock"
	unpackLock     = "unpack.lock"
)

// ErrNotFound means that the store has no image of the given name.
var ErrNotFound = errors.New("no such image")

// Store is a folder of images. It is safe for concurrent use.
type Store struct {
	dir string
}

type formatRecord struct {
	Format int `json:"format"`
}

// Open returns the store in dir. It creates nothing: an absent folder is an
// empty store.
func Open(dir string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("no folder was given for the image store")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("open the image store: %w", err)
	}
	s := &Store{dir: dir}
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) checkFormat() error {
	data, err := os.ReadFile(s.path(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("open the image store: %w", err)
	}
	var record formatRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return s.unreadable(formatFile, err)
	}
	if record.Format > storeFormat {
		return fmt.Errorf("the image store %s has format %d, and this Slipway reads up to %d: upgrade Slipway",
			s.dir, record.Format, storeFormat)
	}
	return nil
}

func (s *Store) unreadable(file string, cause error) error {
	return fmt.Errorf("%s is damaged (%w): move %s away and make the images again", s.path(file), cause, s.dir)
}

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.dir, filepath.Join(parts...))
}

// createLayout adds what a new store lacks. The caller holds a lease.
func (s *Store) createLayout() error {
	for _, dir := range []string{incomingDir, blobsDir + "/sha256", cachedFilesDir, listingsDir} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return err
		}
	}
	if err := s.createJSON(formatFile, formatRecord{Format: storeFormat}); err != nil {
		return err
	}
	return s.createJSON(layoutFile, json.RawMessage(`{"imageLayoutVersion":"1.0.0"}`))
}

func (s *Store) createJSON(file string, value any) error {
	if _, err := os.Stat(s.path(file)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.writeJSON(s.path(file), value)
}

func (s *Store) writeJSON(path string, value any) error {
	return s.writeFile(func(w io.Writer) (string, error) {
		return path, json.NewEncoder(w).Encode(value)
	})
}

// writeFile makes a file appear whole or not at all. Most are named after
// their content, so fill returns the path only once it has written that.
func (s *Store) writeFile(fill func(io.Writer) (path string, err error)) error {
	temp, err := os.CreateTemp(s.path(incomingDir), "")
	if err != nil {
		return err
	}
	path, err := fill(temp)
	if err == nil {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}
