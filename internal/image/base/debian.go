package base

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/ulikunitz/xz"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// keepalived's makers release only its source, so it comes from Debian 12, through a mirror that the user names.
const keepalivedVersion = "2.2.7"

// keepalivedPackages has a line "ARCH SHA256 SIZE PATH" for keepalived and for each library that it
// loads. hack/pin-keepalived writes it from Debian's signed index.
//
//go:embed embedded/keepalived-packages
var keepalivedPackages string

// packages returns the files that keepalived is taken from.
func (s *sources) packages(v Versions, arch string) (files []download.File, _ error) {
	switch {
	case v.Keepalived == "":
		return nil, nil
	case v.Keepalived != keepalivedVersion:
		return nil, fmt.Errorf("the stored base has keepalived %s, which this Slipway cannot fetch: make it for all its platforms at once", v.Keepalived)
	case !s.debian.mirrored:
		return nil, errors.New("the stored base has keepalived, which comes from Debian's packages: set SLIPWAY_MIRROR_DEBIAN to a mirror of Debian")
	}
	for line := range strings.Lines(keepalivedPackages) {
		var ofArch, sum, path string
		var size int64
		if _, err := fmt.Sscan(line, &ofArch, &sum, &size, &path); err != nil {
			return nil, fmt.Errorf("the list of keepalived's packages: %w", err)
		} else if ofArch == arch {
			files = append(files, s.debian.Pinned(s.debian.url.JoinPath(path), sum, size))
		}
	}
	return files, nil
}

func (o *order) fetchKeepalived(ctx context.Context, cache *download.Cache, releases []*release, opts UpstreamOptions) error {
	var files []download.File
	for _, r := range releases {
		files = append(files, r.packages...)
	}
	if len(files) == 0 {
		return nil
	}
	if err := cache.Fetch(ctx, files, image.StepProgress(opts.Progress, "Downloading keepalived")); err != nil {
		return o.sources.debian.withCure(err)
	}
	return nil
}

// addKeepalived takes the program and its libraries out of the release's packages.
func (r *release) addKeepalived(ctx context.Context, cache *download.Cache, scratch string, files archive) error {
	if len(r.packages) == 0 {
		return nil
	}
	layers := make([]v1.Descriptor, len(r.packages))
	for i, file := range r.packages {
		var err error
		if layers[i], err = packageLayer(cache.Path(file.Digest), scratch); err != nil || ctx.Err() != nil {
			return fmt.Errorf("%s: %w", file.Name, errors.Join(err, ctx.Err()))
		}
	}
	root, err := image.ReadRoot(ctx, scratch, layers)
	if err != nil {
		return fmt.Errorf("read keepalived's packages: %w", err)
	}
	f := newFolder(filepath.Join(scratch, "taken"))
	f.arch = r.arch
	if err := f.extract(ctx, root, KeepalivedProgram, inEach(programDirs(), keepalived)); err != nil {
		return fmt.Errorf("take keepalived from its packages for %s: %w", r.arch, err)
	}
	return f.addTool(files, keepalived, keepalivedLibraries)
}

// packageLayer stores the files of a Debian package as a layer, in the OCI layout at dir.
func packageLayer(deb, dir string) (v1.Descriptor, error) {
	file, err := os.Open(deb)
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer file.Close()
	packed, err := arMember(file, "data.tar.xz")
	if err != nil {
		return v1.Descriptor{}, err
	}
	plain, err := xz.NewReader(bufio.NewReader(packed))
	if err != nil {
		return v1.Descriptor{}, err
	}
	blobs := filepath.Join(dir, "blobs", "sha256")
	if err := os.MkdirAll(blobs, 0o700); err != nil {
		return v1.Descriptor{}, err
	}
	blob, err := os.Create(filepath.Join(blobs, "unfinished"))
	if err != nil {
		return v1.Descriptor{}, err
	}
	digest, size, err := v1.SHA256(io.TeeReader(plain, blob))
	if err := errors.Join(err, blob.Close()); err != nil {
		return v1.Descriptor{}, err
	}
	return v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: digest, Size: size}, os.Rename(blob.Name(), filepath.Join(blobs, digest.Hex))
}

// arMember finds a file in an ar archive, which a Debian package is.
func arMember(file io.ReaderAt, name string) (io.Reader, error) {
	const magicSize, headerSize = 8, 60
	header := make([]byte, headerSize)
	for offset := int64(magicSize); ; {
		if _, err := file.ReadAt(header, offset); err != nil {
			return nil, fmt.Errorf("find %s: %w", name, err)
		}
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		if offset += headerSize; err != nil {
			return nil, errors.New("not a Debian package")
		} else if strings.TrimRight(string(header[:16]), " /") == name {
			return io.NewSectionReader(file, offset, int64(size)), nil
		}
		// Members start at even offsets.
		offset += int64(size + size%2)
	}
}
