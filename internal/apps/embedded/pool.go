package embedded

import (
	"encoding/json"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
)

// NewBlob returns a blob that is held in memory.
func NewBlob(mediaType types.MediaType, content []byte) Blob {
	return Blob(archive.NewBlob(mediaType, content))
}

// ReadAll returns a manifest or a configuration.
func (b Blob) ReadAll() ([]byte, error) {
	if b.Size > MaxManifestSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d MiB", b.Size, MaxManifestSize>>20)
	}
	return image.ReadUpTo(b.Open, MaxManifestSize+1) // the digest may be checked only at the end
}

// Decode reads a manifest or a configuration as JSON.
func Decode[T any](blob Blob) (T, error) {
	var value T
	content, err := blob.ReadAll()
	if err == nil {
		err = json.Unmarshal(content, &value)
	}
	return value, err
}

// Pool is the loose blobs of an archive or of a registry's storage, by digest.
type Pool map[v1.Hash]Blob

// Add puts blobs into the pool.
func (p Pool) Add(blobs ...Blob) {
	for _, blob := range blobs {
		p[blob.Digest] = blob
	}
}

// Image gives the name of named to all that digest leads to. It fails if a part is missing, but for
// some of an index's manifests.
func (p Pool) Image(named Image, digest v1.Hash) (Image, error) {
	named.Manifests, named.Blobs = nil, nil
	err := addManifest(p, &named, digest)
	return named, err
}

func (p Pool) has(digest v1.Hash) bool { return p[digest].Open != nil }

func (p Pool) blob(digest v1.Hash) (Blob, error) {
	if !p.has(digest) {
		return Blob{}, fmt.Errorf("blob %s is missing", digest)
	}
	return p[digest], nil
}
