package embedded

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
)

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
	stream := bufio.NewReader(file)
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || image.LayerType(stream) != types.OCIUncompressedLayer {
		defer file.Close()
		return SpoolArchive(ctx, stream)
	}
	a := &Archive{file: file}
	return a.read(ctx, stream, a.blobAt)
}

// SpoolArchive keeps the files of an archive that arrives as a stream in a temporary file.
func SpoolArchive(ctx context.Context, stream io.Reader) (*Archive, error) {
	const cure = "set TMPDIR to a folder with room for the image"
	file, err := os.CreateTemp("", "slipway-image-")
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, cure)
	}
	// A file without a name cannot be left behind by a killed run. Windows refuses this.
	a := &Archive{file: file, spooled: os.Remove(file.Name()) != nil}
	return a.read(ctx, stream, func(content io.Reader, offset int64) (archive.Blob, error) {
		blob, err := a.blobAt(io.TeeReader(content, io.NewOffsetWriter(file, offset)), offset)
		if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == file.Name() {
			err = fmt.Errorf("%w: %s", err, cure)
		}
		return blob, err
	})
}

// Close releases the archive's file.
func (a *Archive) Close() {
	_ = a.file.Close() // nothing in it is still needed
	if a.spooled {
		_ = os.Remove(a.file.Name())
	}
}

// blobAt describes content that is in the archive's file at offset.
func (a *Archive) blobAt(content io.Reader, offset int64) (archive.Blob, error) {
	digest, size, err := v1.SHA256(content)
	return archive.Blob{Digest: digest, Size: size, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(a.file, offset, size)), nil
	}}, err
}

func (a *Archive) read(ctx context.Context, stream io.Reader, keep archive.Keeper) (*Archive, error) {
	pool := Pool{}
	contents, err := archive.Scan(ctx, stream, func(content io.Reader, offset int64) (archive.Blob, error) {
		blob, err := keep(content, offset)
		pool.Add(Blob(blob))
		return blob, err
	})
	if err == nil {
		a.Images, err = pool.images(contents.Images)
		// Where an archive has both formats, Docker's may be the only one that is sound or has the names.
		if contents.HasDockerFormat() && (err != nil || slices.ContainsFunc(a.Images, func(img Image) bool { return img.Repository == "" })) {
			a.Images, err = pool.images(contents.DockerImages)
		}
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// images keeps each index byte for byte, where the store would write one anew that lacks platforms.
func (p Pool) images(each func(archive.Visitor) error) (images []Image, _ error) {
	err := each(func(name string, root archive.Blob) (err error) {
		var img Image
		if name != "" {
			if img, err = Tagged(name); err != nil {
				return err
			}
		}
		p.Add(Blob(root))
		if img, err = p.Image(img, root.Digest); err != nil {
			return fmt.Errorf("it is damaged (%w); copy or save it again", err)
		}
		images = append(images, img)
		return nil
	})
	if err == nil && len(images) == 0 {
		err = archive.ErrNoImage
	}
	return images, err
}
