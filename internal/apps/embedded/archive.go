package embedded

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/slipway/slipway/internal/image"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"

	maxArchiveEntries = 100_000
	maxLinkHops       = 8
)

var errNoArchive = errors.New("it is not an image archive: make one with `docker save` or `podman save`")

// Archive is a Docker or OCI archive of container images.
type Archive struct {
	// Images can be read until Close. One that the archive gives no name has no Repository.
	Images []Image

	file    *os.File
	spooled bool
}

// OpenArchive reads an archive where it is, unless it is compressed or a pipe.
func OpenArchive(ctx context.Context, name string) (*Archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	magic := make([]byte, len(zstdMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || bytes.HasPrefix(magic, []byte(gzipMagic)) || string(magic) == zstdMagic {
		defer file.Close()
		return SpoolArchive(ctx, file)
	}
	return (&Archive{file: file}).read(ctx)
}

// SpoolArchive keeps an archive that arrives as a stream in a temporary file.
func SpoolArchive(ctx context.Context, stream io.Reader) (*Archive, error) {
	plain, err := decompressed(image.Interruptible(ctx, stream))
	if err != nil {
		return nil, explainCut(err)
	}
	defer plain.Close()
	const cure = "set TMPDIR to a folder with room for the image"
	file, err := os.CreateTemp("", "slipway-image-")
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, cure)
	}
	// A file without a name cannot be left behind by a killed run. Windows refuses this.
	archive := &Archive{file: file, spooled: os.Remove(file.Name()) != nil}
	if _, err := io.Copy(file, plain); err != nil {
		archive.Close()
		if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Op == "write" && failed.Path == file.Name() {
			return nil, fmt.Errorf("%w: %s", err, cure)
		}
		return nil, explainCut(err)
	}
	return archive.read(ctx)
}

// Close releases the archive's file.
func (a *Archive) Close() {
	_ = a.file.Close() // nothing in it is still needed
	if a.spooled {
		_ = os.Remove(a.file.Name())
	}
}

func (a *Archive) read(ctx context.Context) (*Archive, error) {
	entries, err := indexTar(ctx, a.file)
	if err == nil {
		a.Images, err = entries.images()
	}
	if err != nil {
		a.Close()
		return nil, explainCut(err)
	}
	return a, nil
}

func explainCut(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the archive is cut short: save or copy it again")
	}
	return err
}

func decompressed(stream io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(stream)
	magic, _ := buffered.Peek(len(zstdMagic)) // the next read meets the error again
	switch {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		return gzip.NewReader(buffered)
	case string(magic) == zstdMagic:
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderLowmem(true))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// tarEntries are an archive's files by path. Each digest is of what is really there.
type tarEntries map[string]Blob

func indexTar(ctx context.Context, file *os.File) (tarEntries, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	entries, links := tarEntries{}, map[string]string{}
	reader := tar.NewReader(image.Interruptible(ctx, file))
	for count := 0; count < maxArchiveEntries; count++ {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return entries.withLinks(links), nil
		case count == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return nil, errNoArchive
		case err != nil:
			return nil, err
		case image.IsSparse(header):
			return nil, fmt.Errorf("%q is a sparse file, which no image archive holds", header.Name)
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeSymlink:
			links[name] = path.Join(path.Dir(name), header.Linkname)
		case tar.TypeLink:
			links[name] = path.Clean(header.Linkname)
		case tar.TypeReg:
			if entries[name], err = blobAt(file, reader); err != nil {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("it has more than %d entries, which no image archive has", maxArchiveEntries)
}

// withLinks adds the links that lead to a file. Docker writes one for a layer that occurs twice.
func (e tarEntries) withLinks(links map[string]string) tarEntries {
	all := maps.Clone(e)
	for name, target := range links {
		for hops := 0; hops < maxLinkHops && links[target] != ""; hops++ {
			target = links[target]
		}
		if blob, found := e[target]; found {
			all[name] = blob
		}
	}
	return all
}

// blobAt describes the content that starts at the file's present position.
func blobAt(file *os.File, content io.Reader) (Blob, error) {
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return Blob{}, err
	}
	digest, size, err := v1.SHA256(content)
	return Blob{Digest: digest, Size: size, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(file, offset, size)), nil
	}}, err
}
