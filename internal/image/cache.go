package image

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// The cache holds each file under its SHA-256, and for each layer a listing,
// which is written only once the whole layer has been verified.

const lockRetryDelay = 50 * time.Millisecond

func (s *Store) cachedPath(sha256 string) string {
	return s.path(cachedFilesDir, sha256)
}

func (s *Store) listingPath(layer v1.Hash) string {
	return s.path(listingsDir, layer.Hex+".json")
}

// readListing treats one that cannot be read as absent, since it can be remade.
func (s *Store) readListing(layer v1.Hash) (listing, bool) {
	var entries listing
	data, err := os.ReadFile(s.listingPath(layer))
	if err != nil || json.Unmarshal(data, &entries) != nil {
		return nil, false
	}
	return entries, true
}

func (s *Store) isCached(sha256 string, size int64) bool {
	info, err := os.Stat(s.cachedPath(sha256))
	return err == nil && info.Size() == size
}

// readUnpacked is readListing for a layer whose files are all in the cache.
func (s *Store) readUnpacked(layer v1.Hash) (listing, bool) {
	entries, ok := s.readListing(layer)
	for _, e := range entries {
		if e.Kind == kindFile && !s.isCached(e.SHA256, e.Size) {
			return nil, false
		}
	}
	return entries, ok
}

// listings holds the listing of each layer, by digest.
type listings map[v1.Hash]listing

// fill adds the layers that read can supply, and returns the others.
func (l listings) fill(layers []v1.Descriptor, read func(v1.Hash) (listing, bool)) (missing []v1.Descriptor) {
	seen := map[v1.Hash]bool{}
	for _, layer := range layers {
		if seen[layer.Digest] {
			continue
		}
		seen[layer.Digest] = true
		if entries, ok := read(layer.Digest); ok {
			l[layer.Digest] = entries
		} else {
			missing = append(missing, layer)
		}
	}
	return missing
}

// compute adds layers by running list on several at a time.
func (l listings) compute(ctx context.Context, layers []v1.Descriptor, progress func(done, total int64),
	list func(layer v1.Descriptor, meter io.Writer) (listing, error),
) error {
	sizes := make([]int64, len(layers))
	for i, layer := range layers {
		sizes[i] = layer.Size
	}
	results := make([]listing, len(layers))
	err := inParallel(ctx, sizes, progress, func(i int, meter io.Writer) (err error) {
		results[i], err = list(layers[i], meter)
		return err
	})
	for i, layer := range layers {
		l[layer.Digest] = results[i]
	}
	return err
}

// scanLayers lists layers without writing anything.
func (s *Store) scanLayers(ctx context.Context, layers []v1.Descriptor) (listings, error) {
	found := listings{}
	missing := found.fill(layers, s.readListing)
	return found, found.compute(ctx, missing, nil, func(layer v1.Descriptor, meter io.Writer) (listing, error) {
		return s.listLayer(layer, meter, func(content io.Reader) (v1.Hash, error) {
			digest, _, err := v1.SHA256(content)
			return digest, err
		})
	})
}

// unpackLayers lists layers and makes sure that their files are in the cache.
func (s *Store) unpackLayers(ctx context.Context, layers []v1.Descriptor, progress func(done, total int64)) (listings, error) {
	found := listings{}
	missing := found.fill(layers, s.readUnpacked)
	if len(missing) == 0 {
		return found, nil
	}

	// Runs that start together want the same layers: let one do the work.
	lock := flock.New(s.path(unpackLock))
	if _, err := lock.TryLockContext(ctx, lockRetryDelay); err != nil {
		return nil, fmt.Errorf("wait for another run to unpack: %w", err)
	}
	defer lock.Close()
	missing = found.fill(missing, s.readUnpacked)

	if err := s.requestCollection(); err != nil {
		return nil, err
	}
	return found, found.compute(ctx, missing, progress, s.unpackLayer)
}

func (s *Store) unpackLayer(layer v1.Descriptor, meter io.Writer) (listing, error) {
	buffer := make([]byte, bufferSize)
	entries, err := s.listLayer(layer, meter, func(content io.Reader) (v1.Hash, error) {
		digester := NewDigester()
		err := s.writeFile(func(file io.Writer) (string, error) {
			_, err := io.CopyBuffer(io.MultiWriter(file, digester), content, buffer)
			return s.cachedPath(digester.Digest().Hex), err
		})
		return digester.Digest(), err
	})
	if err != nil {
		return nil, err
	}
	return entries, s.writeJSON(s.listingPath(layer.Digest), entries)
}
