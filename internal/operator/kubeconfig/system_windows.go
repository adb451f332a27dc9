package kubeconfig

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// folderLock locks a stand-in among the user's temporary files, because Windows cannot lock a folder.
func folderLock(folder string) *flock.Flock {
	return flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("slipway-kubeconfig-%x.lock", sha256.Sum256([]byte(strings.ToLower(folder))))))
}

func mayWrite(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() && info.Mode().Perm()&0o200 == 0 {
		return fs.ErrPermission
	}
	return err
}

// copyOwner has nothing to do: a file takes its access rules from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
