//go:build unix

package kubeconfig

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// folderLock locks the folder itself, which leaves nothing behind.
func folderLock(folder string) *flock.Flock { return flock.New(folder, flock.SetFlag(os.O_RDONLY)) }

func mayWrite(path string) error { return unix.Access(path, unix.W_OK) }

func copyOwner(to *os.File, from fs.FileInfo) error {
	info, err := to.Stat()
	if err != nil {
		return err
	}
	have, want := info.Sys().(*syscall.Stat_t), from.Sys().(*syscall.Stat_t)
	if have.Uid == want.Uid && have.Gid == want.Gid {
		return nil
	}
	return to.Chown(int(want.Uid), int(want.Gid))
}
