package image

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// NewReader creates nothing, not even the lock file. Where that is absent,
// no writer has been, so there is nothing to guard. Close the result.
func (s *Store) NewReader() (*Reader, error) {
	lock := flock.New(s.path(useLock), flock.SetFlag(os.O_RDONLY))
	if err := lock.RLock(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("lock the image store: %w", err)
	}
	return &Reader{store: s, lease: lock}, nil
}

func (s *Store) leaseToWrite() (*Reader, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the image store: %w", err)
	}
	lock := flock.New(s.path(useLock))
	if err := lock.RLock(); err != nil {
		return nil, fmt.Errorf("lock the image store: %w", err)
	}
	if err := s.createLayout(); err != nil {
		lock.Close()
		return nil, fmt.Errorf("create the image store: %w", err)
	}
	return &Reader{store: s, lease: lock, writes: true}, nil
}

// Close ends the lease. The last writer to leave tidies up for all.
func (r *Reader) Close() error {
	if err := r.lease.Close(); err != nil || !r.writes {
		return err
	}
	if err := r.store.collect(); err != nil {
		return fmt.Errorf("free unused space in the image store: %w", err)
	}
	return nil
}
