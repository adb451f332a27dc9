package image

import (
	"io"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Reader takes whole images out of a store. Their blobs stay until it is closed.
type Reader struct {
	store *Store
	// lease keeps the collector away. Readers and writers share this lock, and
	// the collector runs only when it can have it to itself.
	lease *flock.Flock
	// writes says that the holder may leave garbage.
	writes bool
}

// Image returns an image for archs, or whole if there are none.
func (r *Reader) Image(name string, archs []string) (Named, error) {
	entry, err := r.store.lookUp(name)
	if err != nil {
		return Named{}, err
	}
	keep := ForArchitectures(archs)
	if len(archs) == 0 {
		keep = func(v1.Descriptor) bool { return true }
	}
	tree, err := ReadTree(entry, TreeSource{Open: r.store.openBlob, Keep: keep})
	if err == nil {
		err = tree.Require(archs)
	}
	if err != nil {
		return Named{}, imageError(nameOf(entry), err)
	}
	return Named{Name: nameOf(entry), Tree: tree}, nil
}

// Open reads a blob, and ends in an error if the content does not match the digest.
func (r *Reader) Open(blob v1.Descriptor) (io.ReadCloser, error) { return r.store.openBlob(blob) }
