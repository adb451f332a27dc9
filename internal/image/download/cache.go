package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
)

const (
	maxParallel    = 4
	lockRetryDelay = 100 * time.Millisecond
)

// Cache keeps files under their digests, as an OCI layout does. A file there may be
// cut short or damaged, so only Fetch vouches for one. It serves one process at a time.
type Cache struct {
	// Dir holds the folder "blobs".
	Dir  string
	lock *flock.Flock
}

// OpenCache waits until no other process uses the cache in dir. Close the result.
func OpenCache(ctx context.Context, dir string) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the download cache: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, lockRetryDelay); err != nil {
		return nil, fmt.Errorf("wait for another run to download: %w", err)
	}
	return &Cache{Dir: dir, lock: lock}, nil
}

// Close lets the next process in.
func (c *Cache) Close() error { return c.lock.Close() }

// Path is where Fetch puts a file.
func (c *Cache) Path(digest v1.Hash) string {
	return filepath.Join(c.Dir, "blobs", digest.Algorithm, digest.Hex)
}

// Fetch downloads what the cache lacks of the files, a few at a time. Progress may
// be nil; calls to it do not overlap.
func (c *Cache) Fetch(ctx context.Context, files []File, progress func(done, total int64)) error {
	var distinct []File
	counter := &Counter{Report: progress}
	for _, file := range files {
		if !slices.ContainsFunc(distinct, func(f File) bool { return f.Digest == file.Digest }) {
			distinct = append(distinct, file)
			counter.Total += file.Size
		}
	}
	// Largest first, so that no long one is left to run alone at the end.
	slices.SortStableFunc(distinct, func(a, b File) int { return cmp.Compare(b.Size, a.Size) })

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for _, file := range distinct {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			meter := &fileMeter{counter: counter, size: file.Size}
			kept, err := c.complete(ctx, file, meter)
			if errors.Is(err, errChecksum) && kept > 0 {
				// The fault may lie in what an earlier run left.
				meter.done = 0
				_, err = c.complete(ctx, file, meter)
			}
			if err != nil {
				return fmt.Errorf("download %s: %w", file.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// complete adds to the bytes that were kept of a file, and removes it if its checksum is wrong.
func (c *Cache) complete(ctx context.Context, file File, meter io.Writer) (kept int64, err error) {
	hasher, err := v1.Hasher(file.Digest.Algorithm)
	if err != nil {
		return 0, err
	}
	path := c.Path(file.Digest)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	local, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() {
		if err = errors.Join(err, local.Close()); errors.Is(err, errChecksum) {
			err = errors.Join(err, os.Remove(path))
		}
	}()

	if kept, err = io.Copy(io.MultiWriter(hasher, meter), local); err != nil {
		return kept, err
	}
	rest := &reader{ctx: ctx, file: file, hasher: hasher, offset: kept}
	defer rest.Close()
	if !rest.matches() {
		_, err = io.Copy(io.MultiWriter(local, meter), rest)
	}
	return kept, err
}
