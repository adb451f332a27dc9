package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxZstdWindow is the most that the zstd program accepts by default.
	maxZstdWindow = 128 << 20
	// maxPathLength is Linux's own limit.
	maxPathLength = 4096
	// maxSparseSize bounds a layer's sparse files together, since a few bytes can claim a hole of any size.
	maxSparseSize = 1 << 30
)

type entryKind string

const (
	kindFile     entryKind = "file"
	kindDir      entryKind = "dir"
	kindSymlink  entryKind = "symlink"
	kindHardLink entryKind = "hardlink"
	// kindSpecial is a device or pipe. It hides what lower layers have at its
	// path, and is no part of a payload.
	kindSpecial entryKind = "special"
)

// entry is one member of a layer's archive.
type entry struct {
	Path   string      `json:"path"`
	Kind   entryKind   `json:"kind"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	Size   int64       `json:"size,omitempty"`
	SHA256 string      `json:"sha256,omitempty"`
	Target string      `json:"target,omitempty"`
}

// listing holds an entry for every member of a layer, in the archive's order.
type listing []entry

// layerReader reads the archive in a plain, gzip or zstd layer.
type layerReader struct {
	*tar.Reader
	blob         io.Closer
	raw          *bufio.Reader
	decompressor io.ReadCloser
	sparseSize   int64
}

// openLayer copies the blob's bytes to meter as they are read.
func (s *Store) openLayer(layer v1.Descriptor, meter io.Writer) (*layerReader, error) {
	blob, err := s.openBlob(layer)
	if err != nil {
		return nil, err
	}
	r := &layerReader{blob: blob, raw: bufio.NewReaderSize(io.TeeReader(blob, meter), bufferSize)}
	if r.decompressor, err = Decompress(r.raw); err != nil {
		defer blob.Close()
		return nil, r.explain(err)
	}
	r.Reader = tar.NewReader(r.decompressor)
	return r, nil
}

// Decompress reads plain, gzip or zstd data. It goes by content, as media types are often wrong about it.
func Decompress(r *bufio.Reader) (io.ReadCloser, error) {
	if _, err := r.Peek(len(zstdMagic)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch LayerType(r) {
	case types.OCILayer:
		return gzip.NewReader(r)
	case types.OCILayerZStd:
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// LayerType tells from a stream's first bytes how it is compressed.
func LayerType(r *bufio.Reader) types.MediaType {
	switch magic, _ := r.Peek(len(zstdMagic)); {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		return types.OCILayer
	case string(magic) == zstdMagic:
		return types.OCILayerZStd
	}
	return types.OCIUncompressedLayer
}

// verify reads to the end of the blob, where its digest is checked.
func (r *layerReader) verify() error {
	_, err := io.Copy(io.Discard, r.raw)
	return err
}

// explain prefers a wrong digest, which is a cause, to the error that follows from it.
func (r *layerReader) explain(err error) error {
	if damage := r.verify(); errors.Is(damage, errDamaged) {
		return damage
	}
	return err
}

func (r *layerReader) Close() error {
	return errors.Join(r.decompressor.Close(), r.blob.Close())
}

// listLayer reads and verifies a whole layer. It hands each file's content to
// consume, which returns its digest.
func (s *Store) listLayer(layer v1.Descriptor, meter io.Writer, consume func(io.Reader) (v1.Hash, error)) (listing, error) {
	r, err := s.openLayer(layer, meter)
	if err != nil {
		return nil, err
	}
	defer r.Close()

	entries := listing{}
	for {
		e, err := r.nextEntry(consume)
		switch {
		case errors.Is(err, io.EOF):
			return entries, r.verify()
		case err != nil:
			return nil, r.explain(fmt.Errorf("layer %s: %w", layer.Digest, err))
		case len(entries) == maxFiles:
			return nil, errTooManyFiles
		}
		entries = append(entries, e)
	}
}

func (r *layerReader) nextEntry(consume func(io.Reader) (v1.Hash, error)) (entry, error) {
	header, err := r.Next()
	if err != nil {
		return entry{}, err
	}
	if header.Typeflag == tar.TypeXGlobalHeader {
		return entry{Path: ".", Kind: kindDir}, nil
	}
	if IsSparse(header) {
		if header.Size > maxSparseSize-r.sparseSize {
			return entry{}, fmt.Errorf("with %q, its sparse files exceed the limit of %d GiB", header.Name, maxSparseSize>>30)
		}
		r.sparseSize += header.Size
	}
	e := entry{Kind: kindSpecial}
	if e.Path, err = cleanPath(header.Name); err != nil {
		return entry{}, err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		e.Kind = kindDir
	case tar.TypeSymlink:
		e.Kind, e.Target = kindSymlink, header.Linkname
	case tar.TypeLink:
		e.Kind = kindHardLink
		e.Target, err = cleanPath(header.Linkname)
	case tar.TypeReg, tar.TypeGNUSparse:
		var digest v1.Hash
		digest, err = consume(r)
		e.Kind, e.Mode, e.Size, e.SHA256 = kindFile, fs.FileMode(header.Mode).Perm(), header.Size, digest.Hex
	}
	return e, err
}

// IsSparse reports whether a member has holes, which take no room in its archive.
func IsSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// cleanPath makes a member's name relative to the image's root.
func cleanPath(name string) (string, error) {
	if len(name) > maxPathLength {
		return "", fmt.Errorf("the path %.40q... is longer than %d bytes", name, maxPathLength)
	}
	if !utf8.ValidString(name) {
		return "", fmt.Errorf("the path %q is not UTF-8", name)
	}
	clean := path.Clean(strings.TrimLeft(name, "/"))
	// On Windows a backslash divides paths too.
	if slices.Contains(strings.Split(strings.ReplaceAll(clean, `\`, "/"), "/"), "..") {
		return "", fmt.Errorf("the path %q leads outside the image", name)
	}
	return clean, nil
}
