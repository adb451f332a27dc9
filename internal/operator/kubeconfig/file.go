package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd/api"
)

const (
	maxFileSize = 64 << 20
	maxLinks    = 40
)

// file is one kubeconfig file, which need not exist yet.
type file struct {
	// path is as the user gave it; resolved is the same with links followed.
	path, resolved string
	// info is nil for a new file.
	info fs.FileInfo
	// text is the content as it was read, and canonical the same as kubectl would write it.
	text, canonical []byte
	config          *api.Config
}

func load(path string) (*file, error) {
	f := &file{path: path}
	if err := f.read(); err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w; fix that, or choose another file with --kubeconfig", path, err)
	}
	return f, nil
}

func (f *file) read() (err error) {
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() > maxFileSize:
		return fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	default:
		f.info = info
		if f.text, err = os.ReadFile(f.path); err != nil {
			return err
		}
	}
	if f.resolved, err = resolve(f.path); err != nil {
		return err
	}
	if f.config, err = decode(f.text); err != nil {
		return err
	}
	f.canonical, err = encode(f.config)
	return err
}

// resolve follows links, even one whose target does not exist yet.
func resolve(path string) (string, error) {
	for range maxLinks {
		// Split does not clean the path, which would be wrong for ".." behind a link.
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if errors.Is(err, fs.ErrNotExist) {
			return filepath.Abs(path)
		} else if err != nil {
			return "", err
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil {
			return filepath.Abs(path)
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target
		}
	}
	return "", errors.New("too many links")
}

func makeFolder(path string) error {
	resolved, err := resolve(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(resolved), 0o700)
	}
	if err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

// checkWritable looks at the file, and at the nearest folder above it that exists.
func (f *file) checkWritable() error {
	if f.info != nil {
		if err := mayWrite(f.resolved); err != nil {
			return cannotWrite(f.path, err)
		}
	}
	for folder := filepath.Dir(f.resolved); ; folder = filepath.Dir(folder) {
		err := mayWrite(folder)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) || folder == filepath.Dir(folder) {
			return cannotWrite(f.path, fmt.Errorf("folder %s: %w", folder, err))
		}
	}
}

func cannotWrite(path string, err error) error {
	return fmt.Errorf("cannot write the kubeconfig %s: %w; fix that, or choose another file with --kubeconfig", path, err)
}

// save writes the file if its meaning has changed.
func (f *file) save() (bool, error) {
	canonical, err := encode(f.config)
	if err != nil || bytes.Equal(canonical, f.canonical) {
		return false, err
	}
	if err := f.checkWritable(); err != nil {
		return false, err
	}
	if err := f.replace(restyle(f.text, f.canonical, canonical)); err != nil {
		return false, cannotWrite(f.path, err)
	}
	return true, nil
}

// replace swaps the content in one step. The draft has a fixed name, which the
// lock makes safe, so that the next run clears away what a killed one left.
func (f *file) replace(data []byte) error {
	path := filepath.Join(filepath.Dir(f.resolved), "."+filepath.Base(f.resolved)+".slipway-draft")
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(f.fill(draft, data), draft.Close()); err == nil {
		err = os.Rename(path, f.resolved)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (f *file) fill(draft *os.File, data []byte) error {
	if f.info != nil {
		if err := copyOwner(draft, f.info); err != nil {
			return fmt.Errorf("keep its owner: %w", err)
		}
		if err := draft.Chmod(f.info.Mode().Perm()); err != nil {
			return err
		}
	}
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return draft.Sync()
}
