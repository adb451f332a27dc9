package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/slipway/slipway/internal/drivers/infra"
)

func (n node) WriteFiles(ctx context.Context, files ...infra.File) error {
	if err := n.series.TakeOver(ctx, n.run); err != nil {
		return err
	}
	for _, file := range files {
		defer os.Remove(infra.StagedPath(file))
		if err := cmp.Or(context.Cause(ctx), stage(file)); err != nil {
			return fmt.Errorf("write %s: %w", file.Path, err)
		}
	}
	for _, file := range files {
		if err := os.Rename(infra.StagedPath(file), file.Path); err != nil {
			return err
		}
	}
	return nil
}

func stage(file infra.File) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := makeFolder(path.Dir(file.Path)); err != nil {
		return err
	}
	_ = os.Remove(infra.StagedPath(file)) // if it stays, making it fails
	staged, err := os.OpenFile(infra.StagedPath(file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err = io.Copy(io.MultiWriter(staged, sum), content); err == nil && hex.EncodeToString(sum.Sum(nil)) != file.SHA256 {
		err = errors.New("its content does not match its checksum")
	}
	return errors.Join(err, staged.Chmod(file.Mode), staged.Sync(), staged.Close())
}

// makeFolder does not heed the user's umask.
func makeFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(path.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(folder, 0o755)
}
