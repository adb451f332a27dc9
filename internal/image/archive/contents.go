package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

const (
	maxMembers    = 20_000
	maxPathLength = 1024
	maxListSize   = 4 << 20
	maxLinkHops   = 8
	blockSize     = 512
)

var (
	errTruncated  = errors.New("it is cut short; copy it again, and compare its SHA-256 with the original's")
	errNotArchive = errors.New("it is no image archive; give a tar file, plain or compressed with gzip or zstd, " +
		"from `slipway image save`, `sealos save` or `docker save`")

	// ofImage fits the paths that layouts and Docker's formats use.
	ofImage = regexp.MustCompile(`^(blobs/sha256/|sha256:)?[0-9a-f]{64}$|\.(json|tar|tgz|tar\.gz|tar\.zst)$`)
	// namedByDigest fits those of them that tell their content's digest.
	namedByDigest = regexp.MustCompile(`^(?:blobs/sha256/|sha256:)([0-9a-f]{64})$|^([0-9a-f]{64})\.json$`)
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("it is damaged (%w); copy or save it again", fmt.Errorf(format, args...))
}

func missing(name string) error {
	return fmt.Errorf("it is incomplete: %q is missing; save it again", name)
}

// Keeper reads one file of an archive to its end, and keeps it for later. offset is where the
// content starts in the uncompressed archive.
type Keeper func(content io.Reader, offset int64) (Blob, error)

// Visitor takes an image's name, which may be empty, and the manifest or index that it leads to.
type Visitor func(name string, root Blob) error

// Contents is an archive that has been read to its end.
type Contents struct {
	files map[string]Blob
	links map[string]string
	blobs map[v1.Hash]Blob
	// record is nil for an archive of another tool.
	record *formatRecord
}

type counter struct {
	io.Reader
	count int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}

// Scan reads an archive, which may be compressed, and hands to keep each file that may be part of an image.
func Scan(ctx context.Context, in io.Reader, keep Keeper) (*Contents, error) {
	c, err := scan(image.Interruptible(ctx, in), keep)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return c, nil
}

// Images visits each image of the OCI layout, which keeps digests, or else of Docker's older format.
func (c *Contents) Images(visit Visitor) error {
	switch {
	case c.has(indexFile) || c.record != nil:
		return c.layoutImages(visit)
	case c.HasDockerFormat():
		return c.DockerImages(visit)
	}
	return errNotArchive
}

func scan(in io.Reader, keep Keeper) (*Contents, error) {
	plain, err := image.Decompress(bufio.NewReaderSize(in, bufferSize))
	if err != nil {
		return nil, explainRead(err)
	}
	defer plain.Close()

	c := &Contents{files: map[string]Blob{}, links: map[string]string{}, blobs: map[v1.Hash]Blob{}}
	stream := &counter{Reader: plain}
	files := tar.NewReader(stream)
	for count := 0; count <= maxMembers; count++ {
		before := stream.count
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF) && stream.count == 0:
			return nil, errors.New("it is empty; copy or save it again")
		// The library takes the lack of the two closing blocks for an end too.
		case errors.Is(err, io.EOF) && stream.count-before < 2*blockSize:
			return nil, errTruncated
		case errors.Is(err, io.EOF):
			// A compressed stream has its checksum last.
			_, err := io.Copy(io.Discard, stream)
			return c, explainRead(err)
		case count == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) && stream.count > 0 && stream.count < blockSize):
			return nil, fmt.Errorf("it is damaged or cut short, or %w", errNotArchive)
		case err != nil:
			return nil, explainRead(err)
		}
		if err := c.add(header, files, stream.count, keep); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it has more than %d files, so %w", maxMembers, errNotArchive)
}

func explainRead(err error) error {
	_, ofDisk := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil || ofDisk || errors.Is(err, errUnsigned) || errors.Is(err, errSignature):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return errTruncated
	}
	return damaged("%w", err)
}

func (c *Contents) add(header *tar.Header, content io.Reader, offset int64, keep Keeper) error {
	name, err := inside(".", header.Name)
	if err != nil {
		return err
	}
	if image.IsSparse(header) {
		header.Typeflag = tar.TypeGNUSparse
	}
	switch header.Typeflag {
	case tar.TypeDir, tar.TypeXGlobalHeader:
	case tar.TypeSymlink:
		c.links[name], err = inside(path.Dir(name), header.Linkname)
	case tar.TypeLink:
		c.links[name], err = inside(".", header.Linkname)
	case tar.TypeReg:
		if !ofImage.MatchString(name) {
			_, err = io.Copy(io.Discard, content)
			return explainRead(err)
		}
		blob, err := keep(content, offset)
		if err != nil {
			return explainRead(err)
		}
		return c.addFile(name, blob)
	default:
		err = fmt.Errorf("%q is a device, a pipe or a sparse file, which no image archive holds", name)
	}
	return err
}

// inside resolves name from the folder dir of the archive.
func inside(dir, name string) (string, error) {
	if len(name) > maxPathLength {
		return "", fmt.Errorf("its path %.40q... is longer than %d bytes", name, maxPathLength)
	}
	slashed := strings.ReplaceAll(name, `\`, "/")
	clean := path.Join(dir, slashed)
	if path.IsAbs(slashed) || slices.Contains(strings.Split(clean, "/"), "..") {
		return "", fmt.Errorf("its path %q leads outside the archive; do not trust this file", name)
	}
	return clean, nil
}

func (c *Contents) addFile(name string, blob Blob) error {
	if match := namedByDigest.FindStringSubmatch(name); match != nil && match[1]+match[2] != blob.Digest.Hex {
		return damaged("%s does not match its digest", name)
	}
	if earlier, ok := c.files[name]; ok && earlier.Digest != blob.Digest {
		return damaged("it has two different files called %q", name)
	}
	c.files[name], c.blobs[blob.Digest] = blob, blob
	if name != formatFile {
		return nil
	}
	c.record = &formatRecord{}
	if err := c.decode(formatFile, c.record); err != nil {
		return err
	}
	if c.record.Format > updateFormat {
		return fmt.Errorf("it has format %d, and this Slipway reads up to %d: upgrade Slipway", c.record.Format, updateFormat)
	}
	return nil
}

// find follows links, which `docker save` makes for a layer that occurs twice.
func (c *Contents) find(name string) (Blob, error) {
	for at, hops := path.Clean(name), 0; at != "" && hops <= maxLinkHops; at, hops = c.links[at], hops+1 {
		if blob, ok := c.files[at]; ok {
			return blob, nil
		}
	}
	return Blob{}, missing(name)
}

func (c *Contents) has(name string) bool {
	_, err := c.find(name)
	return err == nil
}

func (c *Contents) decode(name string, into any) error {
	blob, err := c.find(name)
	if err != nil {
		return err
	}
	if blob.Size > maxListSize {
		return fmt.Errorf("its %q is larger than the limit of %d MiB", name, maxListSize>>20)
	}
	content, err := blob.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := json.NewDecoder(content).Decode(into); err != nil {
		return damaged("%q: %w", name, err)
	}
	return nil
}
