package image

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Remove forgets a name, and frees the blobs and cached files that no other
// image uses, even if a cluster keeps it. It does not wait for others who are using
// the store: the space is then freed when the last Writer or Payload is closed.
func (s *Store) Remove(name string) error {
	entry, err := s.lookUp(name)
	if err != nil {
		return err
	}
	w, err := s.NewWriter()
	if err != nil {
		return err
	}
	err = s.updateIndex(func(index *v1.IndexManifest) error {
		index.Manifests = without(index.Manifests, entry)
		return nil
	})
	return errors.Join(err, w.Close())
}

// requestCollection comes before any change that may leave garbage, so that
// the request outlives a process that is killed.
func (s *Store) requestCollection() error {
	return os.WriteFile(s.path(incomingDir, "collect"), nil, 0o600)
}

// collect deletes what no image needs. It is due when the incoming folder holds
// anything (a request, or a killed process's file) and nobody has a lease.
func (s *Store) collect() error {
	if pending, err := os.ReadDir(s.path(incomingDir)); err != nil || len(pending) == 0 {
		return err
	}
	lock := flock.New(s.path(useLock))
	if alone, err := lock.TryLock(); !alone {
		return err
	}
	defer lock.Close()

	index, err := s.readIndex()
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	if err := s.mark(needed, index.Manifests); err != nil {
		return err
	}
	// The request goes last, so that an interrupted sweep is taken up again.
	for _, dir := range []string{listingsDir, cachedFilesDir, blobsDir + "/sha256", incomingDir} {
		if err := sweep(s.path(dir), needed); err != nil {
			return err
		}
	}
	return nil
}

// mark records the path of each blob, and of all that it leads to.
func (s *Store) mark(needed map[string]bool, blobs []v1.Descriptor) error {
	for _, blob := range blobs {
		needed[s.blobPath(blob.Digest)] = true
		if entries, ok := s.readListing(blob.Digest); ok {
			needed[s.listingPath(blob.Digest)] = true
			for _, e := range entries {
				needed[s.cachedPath(e.SHA256)] = true
			}
		}
		children, err := s.children(blob)
		// One damaged image must not keep the others from being removed.
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		if err := s.mark(needed, children); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) children(blob v1.Descriptor) ([]v1.Descriptor, error) {
	switch {
	case blob.MediaType.IsIndex():
		index, err := readDocument(s, blob, v1.ParseIndexManifest)
		if err != nil {
			return nil, err
		}
		return index.Manifests, nil
	case blob.MediaType.IsImage():
		manifest, err := readDocument(s, blob, v1.ParseManifest)
		if err != nil {
			return nil, err
		}
		return append(manifest.Layers, manifest.Config), nil
	}
	return nil, nil
}

func sweep(dir string, needed map[string]bool) error {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); !needed[path] && !file.IsDir() {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
