package image

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Root is the file system of a container image that lies outside the store.
type Root struct{ top *node }

// ReadRoot lays the layers over each other, and unpacks nothing. Their blobs are
// under dir, as in an OCI layout.
func ReadRoot(ctx context.Context, dir string, layers []v1.Descriptor) (*Root, error) {
	blobs := &Store{dir: dir}
	top, err := blobs.flatten(ctx, layers, blobs.scanLayers)
	if err != nil {
		return nil, err
	}
	return &Root{top: top}, nil
}

// File finds a regular file, following links as a process in the container would.
func (r *Root) File(name string) (File, bool) {
	n, _ := r.top.resolve(&node{kind: kindSymlink, parent: r.top, target: name})
	if n == nil || n.kind != kindFile {
		return File{}, false
	}
	file := n.file
	file.Path = fromRoot(name)
	return file, true
}
