package archive

import (
	"bytes"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Blob is a file of an archive, under the digest that it really has.
type Blob struct {
	Digest    v1.Hash
	Size      int64
	MediaType types.MediaType
	Open      func() (io.ReadCloser, error)
}

func (b Blob) descriptor() v1.Descriptor {
	return v1.Descriptor{MediaType: b.MediaType, Digest: b.Digest, Size: b.Size}
}

// NewBlob returns a blob that is held in memory.
func NewBlob(mediaType types.MediaType, content []byte) Blob {
	digest, size, _ := v1.SHA256(bytes.NewReader(content)) // reading memory cannot fail
	return Blob{Digest: digest, Size: size, MediaType: mediaType, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}}
}
