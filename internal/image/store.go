// Package image keeps cluster images in a local OCI layout, with no daemon.
package image

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// ErrNotFound means that the store has no image of the given name.
var ErrNotFound = errors.New("no such image")

// Store is a folder of images.
type Store struct{}

// Open returns the store in dir. It creates nothing.
func Open(dir string) (*Store, error) { return nil, errors.ErrUnsupported }

// List describes every image, in order of name.
func (s *Store) List() ([]Summary, error) { return nil, errors.ErrUnsupported }

// Stat is List for one image.
func (s *Store) Stat(name string) (Summary, error) { return Summary{}, errors.ErrUnsupported }

// Inspect describes one image and its files.
func (s *Store) Inspect(name string) (Details, error) { return Details{}, errors.ErrUnsupported }

// Remove forgets a name and frees what nothing else uses.
func (s *Store) Remove(name string) error { return errors.ErrUnsupported }

// Payload unpacks an image to the cache. Progress may be nil.
func (s *Store) Payload(ctx context.Context, name, arch string, progress func(done, total int64)) (*Payload, error) {
	return nil, errors.ErrUnsupported
}

// Peek is Payload without writing anything.
func (s *Store) Peek(ctx context.Context, name, arch string) (*Payload, error) {
	return nil, errors.ErrUnsupported
}

// Payload is the flattened files of an image for one architecture.
type Payload struct {
	Name, Digest, Arch string
	Labels             map[string]string
	Files              []File
}

// File finds a file by path, such as "bin/kubeadm".
func (p *Payload) File(path string) (File, bool) { return File{}, false }

// Under lists the files below dir, at any depth, with their full paths.
func (p *Payload) Under(dir string) []File { return nil }

// Close lets the store collect the files if the image has been removed.
func (p *Payload) Close() error { return nil }

// File is a regular file of an image.
type File struct {
	Path   string
	Mode   fs.FileMode
	Size   int64
	SHA256 string
}

// Open reads the file's content.
func (f File) Open() (io.ReadCloser, error) { return nil, errors.ErrUnsupported }
