package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockPatience = time.Minute
	lockRetry    = 10 * time.Millisecond
)

// lock keeps other Slipway processes away from paths. It locks their folders,
// since the files themselves are replaced, and in a fixed order. Unlike
// kubectl's lock file, such a lock ends with the process that holds it.
func lock(paths []string) (unlock func(), err error) {
	var folders []string
	for _, path := range paths {
		// A path that is skipped here cannot be written either.
		if resolved, err := resolve(path); err == nil {
			if info, err := os.Stat(filepath.Dir(resolved)); err == nil && info.IsDir() {
				folders = append(folders, filepath.Dir(resolved))
			}
		}
	}
	slices.Sort(folders)

	var held []*flock.Flock
	unlock = func() {
		for _, l := range held {
			_ = l.Close()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	for _, folder := range slices.Compact(folders) {
		l := folderLock(folder)
		if _, err := l.TryLockContext(ctx, lockRetry); err != nil {
			unlock()
			if errors.Is(err, context.DeadlineExceeded) {
				return nil, fmt.Errorf("another process has kept the kubeconfig in %s locked for %s; end it and try again", folder, lockPatience)
			}
			return nil, fmt.Errorf("lock the kubeconfig in %s: %w", folder, err)
		}
		held = append(held, l)
	}
	return unlock, nil
}
