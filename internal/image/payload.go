package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Payload is the flattened files of an image for one architecture. They stay
// readable until Close, even if the image is removed meanwhile.
type Payload struct {
	Name string
	// Digest names this architecture's manifest, so it stays the same when the
	// image gains another architecture.
	Digest string
	Arch   string
	Labels map[string]string
	// Env has NAME=value entries. Each element of Entrypoint and Cmd is a shell line.
	Env, Entrypoint, Cmd []string
	// Files is in order of path. A link appears as the file or files that it
	// points at; empty folders, devices and links to nothing are left out.
	Files []File

	lease *Reader
}

// File is a regular file of an image.
type File struct {
	// Path is relative to the image's root, with forward slashes.
	Path string `json:"path"`
	// Mode holds permission bits only.
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size"`
	// SHA256 is in hexadecimal.
	SHA256 string `json:"sha256"`
	// Overlaid says that the file has replaced that of a lower layer, or has been laid over the image.
	Overlaid bool `json:"-"`

	layer  *layerSource
	member int // its place in the layer's archive
	// content is for a file that no layer holds.
	content *[]byte
}

// NewFile returns a file that stands in for one of an image's.
func NewFile(path string, mode fs.FileMode, content []byte) File {
	sum := sha256.Sum256(content)
	return File{Path: path, Mode: mode, Size: int64(len(content)), SHA256: hex.EncodeToString(sum[:]), content: &content}
}

type layerSource struct {
	store *Store
	blob  v1.Descriptor
}

// Payload returns an image's files, unpacking to the cache those that are not
// there. Progress counts compressed bytes and is called only if there is such
// work; it may be nil, and calls to it do not overlap. Close the result.
func (s *Store) Payload(ctx context.Context, name, arch string, progress func(done, total int64)) (*Payload, error) {
	// Asking for an absent image must not create the store.
	if _, err := s.lookUp(name); err != nil {
		return nil, err
	}
	lease, err := s.leaseToWrite()
	if err != nil {
		return nil, err
	}
	return s.leasedPayload(ctx, lease, name, arch, func(ctx context.Context, layers []v1.Descriptor) (listings, error) {
		return s.unpackLayers(ctx, layers, progress)
	})
}

// Peek is Payload without writing anything. What the cache lacks is read from
// the layers, which is slower. Close the result.
func (s *Store) Peek(ctx context.Context, name, arch string) (*Payload, error) {
	lease, err := s.NewReader()
	if err != nil {
		return nil, err
	}
	return s.leasedPayload(ctx, lease, name, arch, s.scanLayers)
}

type lister func(ctx context.Context, layers []v1.Descriptor) (listings, error)

// leasedPayload hands the lease to the payload, or ends it.
func (s *Store) leasedPayload(ctx context.Context, lease *Reader, name, arch string, list lister) (*Payload, error) {
	img, err := s.find(name)
	if err != nil {
		lease.Close()
		return nil, err
	}
	p, err := s.payload(ctx, img, arch, list)
	if err != nil {
		lease.Close()
		return nil, err
	}
	p.lease = lease
	return p, nil
}

func (s *Store) payload(ctx context.Context, img storedImage, arch string, list lister) (*Payload, error) {
	v, err := img.variant(arch)
	if err != nil {
		return nil, err
	}
	root, err := s.flatten(ctx, v.manifest.Layers, list)
	if err != nil {
		return nil, imageError(img.name, err)
	}
	p := &Payload{Name: img.name, Digest: v.descriptor.Digest.String(), Arch: arch, Labels: map[string]string{}}
	maps.Copy(p.Labels, v.config.Labels)
	p.Env, p.Entrypoint, p.Cmd = v.config.Env, v.config.Entrypoint, v.config.Cmd
	if p.Files, err = root.files(); err != nil {
		return nil, imageError(img.name, err)
	}
	return p, nil
}

// File finds a file by path, such as "bin/kubeadm".
func (p *Payload) File(name string) (File, bool) {
	name = fromRoot(name)
	i := slices.IndexFunc(p.Files, func(f File) bool { return f.Path == name })
	if i < 0 {
		return File{}, false
	}
	return p.Files[i], true
}

// Under lists the files below dir, at any depth, with their full paths.
func (p *Payload) Under(dir string) []File {
	prefix := strings.TrimPrefix(fromRoot(dir)+"/", "/")
	var files []File
	for _, f := range p.Files {
		if strings.HasPrefix(f.Path, prefix) {
			files = append(files, f)
		}
	}
	return files
}

func fromRoot(name string) string { return path.Clean("/" + name)[1:] }

// Close lets the store free the files if the image has been removed.
func (p *Payload) Close() error {
	if p.lease == nil {
		return nil
	}
	return p.lease.Close()
}

// Open reads the file's content: from the cache if it is there, else from its layer.
func (f File) Open() (io.ReadCloser, error) {
	if f.content != nil {
		return io.NopCloser(bytes.NewReader(*f.content)), nil
	}
	if f.layer == nil {
		return nil, &fs.PathError{Op: "open", Path: f.Path, Err: fs.ErrNotExist}
	}
	store := f.layer.store
	if store.isCached(f.SHA256, f.Size) {
		if file, err := os.Open(store.cachedPath(f.SHA256)); err == nil {
			return file, nil
		}
	}

	r, err := store.openLayer(f.layer.blob, io.Discard)
	if err != nil {
		return nil, fmt.Errorf("read %s from the image: %w", f.Path, err)
	}
	for range f.member + 1 {
		if _, err := r.Next(); err != nil {
			defer r.Close()
			return nil, fmt.Errorf("read %s from the image: %w", f.Path, r.explain(err))
		}
	}
	return &verifier{source: r, Closer: r, hasher: sha256.New(), want: v1.Hash{Algorithm: "sha256", Hex: f.SHA256}}, nil
}

// ReadAll returns the content of a file that is at most limit bytes long.
func (f File) ReadAll(limit int64) ([]byte, error) {
	if f.Size > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", f.Path, limit>>20)
	}
	return ReadUpTo(f.Open, limit+1) // the digest is checked only at the end
}
