// Package lock keeps two runs from changing one cluster. Every lock dies with its holder.
package lock

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// holder tells another operator who has a lock.
func holder() string {
	name := "someone"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	machine, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (process %d, since %s)", name, machine, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
}

// HeldError says that another run has the lock.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string {
	who := strings.TrimSpace(e.Holder)
	if who == "" {
		who = "another run"
	}
	return "the cluster is locked by " + who + ": wait for that run to end"
}

// Local takes the lock on this machine, which covers the time before any master exists.
func Local(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("lock the cluster: %w", err)
	}
	// Windows does not let a locked file be read, so the holder's name has a file of its own.
	lock, note := flock.New(path+".lock"), path+".holder"
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the cluster: %w", err)
	} else if !locked {
		other, _ := os.ReadFile(note)
		return nil, &HeldError{string(other)}
	}
	_ = os.WriteFile(note, []byte(holder()), 0o600) // the lock holds without it
	return func() {
		_ = os.Remove(note)
		_ = lock.Unlock()
	}, nil
}
