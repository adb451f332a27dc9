package image

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// A lease keeps the collector away. Readers and writers share the lock behind
// it, and the collector runs only when it can have that lock to itself.
type lease struct {
	lock *flock.Flock
	// tidy is the store to collect when the lease ends; nil for a reader.
	tidy *Store
}

// leaseToRead creates nothing, not even the lock file. Where that is absent,
// no writer has been, so there is nothing to guard.
func (s *Store) leaseToRead() (*lease, error) {
	lock := flock.New(s.path(useLock), flock.SetFlag(os.O_RDONLY))
	if err := lock.RLock(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("lock the image store: %w", err)
	}
	return &lease{lock: lock}, nil
}

func (s *Store) leaseToWrite() (*lease, error) {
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
	return &lease{lock: lock, tidy: s}, nil
}

// Close ends the lease. The last writer to leave tidies up for all.
func (l *lease) Close() error {
	if err := l.lock.Close(); err != nil || l.tidy == nil {
		return err
	}
	if err := l.tidy.collect(); err != nil {
		return fmt.Errorf("free unused space in the image store: %w", err)
	}
	return nil
}
