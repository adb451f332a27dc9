package embedded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// NewBlob returns a blob that is held in memory.
func NewBlob(mediaType types.MediaType, content []byte) Blob {
	digest, size, _ := v1.SHA256(bytes.NewReader(content)) // reading memory cannot fail
	return Blob{Digest: digest, Size: size, MediaType: mediaType, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}}
}

// ReadAll returns a manifest or a configuration.
func (b Blob) ReadAll() ([]byte, error) {
	if b.Size > MaxManifestSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d MiB", b.Size, MaxManifestSize>>20)
	}
	reader, err := b.Open()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(reader)
	return content, errors.Join(err, reader.Close())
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
	err := p.gather(&named, digest)
	return named, err
}

func (p Pool) gather(img *Image, digest v1.Hash) error {
	manifest, found := p[digest]
	if !found {
		return fmt.Errorf("manifest %s is missing", digest)
	} else if slices.ContainsFunc(img.Manifests, hasDigest(digest)) {
		return nil
	}
	doc, err := Decode[document](manifest)
	switch {
	case err != nil:
		return fmt.Errorf("manifest %s: %w", digest, err)
	case doc.SchemaVersion != 2:
		return fmt.Errorf("manifest %s has schema version %d, and container runtimes read only 2", digest, doc.SchemaVersion)
	case doc.Manifests != nil:
		manifest.MediaType, err = cmp.Or(doc.MediaType, types.OCIImageIndex), p.gatherPresent(img, doc.Manifests)
	default:
		manifest.MediaType, err = cmp.Or(doc.MediaType, types.OCIManifestSchema1), p.gatherBlobs(img, append([]v1.Descriptor{doc.Config}, doc.Layers...))
	}
	img.Manifests = slices.Insert(img.Manifests, 0, manifest)
	return err
}

func (p Pool) gatherPresent(img *Image, manifests []v1.Descriptor) error {
	present := slices.DeleteFunc(manifests, func(m v1.Descriptor) bool { return p[m.Digest].Open == nil })
	if len(present) == 0 {
		return errors.New("all manifests of its index are missing")
	}
	for _, manifest := range slices.Backward(present) {
		if err := p.gather(img, manifest.Digest); err != nil {
			return err
		}
	}
	return nil
}

func (p Pool) gatherBlobs(img *Image, wanted []v1.Descriptor) error {
	for _, descriptor := range wanted {
		switch blob, found := p[descriptor.Digest]; {
		case !found && len(descriptor.URLs) > 0: // kept elsewhere
		case !found || blob.Size != descriptor.Size:
			return fmt.Errorf("blob %s is missing or damaged", descriptor.Digest)
		case !slices.ContainsFunc(img.Blobs, hasDigest(blob.Digest)):
			blob.MediaType = descriptor.MediaType
			img.Blobs = append(img.Blobs, blob)
		}
	}
	return nil
}
