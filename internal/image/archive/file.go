package archive

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// File is an archive on its way to a path, where it appears whole or not at all.
type File struct {
	path    string
	gzipped bool
	temp    *os.File
}

// Create finds out early whether path can be written. Close the result.
func Create(path string) (*File, error) {
	f := &File{path: path, gzipped: strings.HasSuffix(path, ".gz") || strings.HasSuffix(path, ".tgz")}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		f.path = target
	}
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a folder or a device; name a file for the archive", path)
	}
	var err error
	f.temp, err = os.OpenFile(filepath.Join(filepath.Dir(f.path), ".slipway-partial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, failed.Err)
	}
	return f, err
}

// Commit gives the path what fill writes, compressed if its name says so. The file's bytes go to witness too.
func (f *File) Commit(witness io.Writer, fill func(io.Writer) error) error {
	out := io.MultiWriter(f.temp, witness)
	if f.gzipped {
		compressor, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
		if err != nil {
			return err
		}
		if err := errors.Join(fill(compressor), compressor.Close()); err != nil {
			return err
		}
	} else if err := fill(out); err != nil {
		return err
	}
	if err := errors.Join(f.temp.Sync(), f.temp.Close()); err != nil {
		return err
	}
	return os.Rename(f.temp.Name(), f.path)
}

// Close removes what has not been committed.
func (f *File) Close() {
	_ = f.temp.Close()
	_ = os.Remove(f.temp.Name())
}
