package registry

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	dir = install.StateDir + "/registry"
	// storageDir has the layout of distribution's filesystem driver.
	storageDir = dir + "/docker/registry/v2"

	// A batch's paths make up a command line, and all of it is sent again after a cut.
	batchFiles = 100
	batchBytes = 256 << 20
)

// Storage is what one master's registry had when it was surveyed.
type Storage struct {
	node  infradriver.Node
	blobs embedded.Pool
	// links has the content of each link by its path, and folders those of all links and blobs.
	links   map[string]string
	folders map[string]bool
	// settings are the files of the server, by path.
	settings map[string][]byte
	// current says that the server runs, on the files that are there now, and has answered.
	current bool
}

// Survey looks at a master in one round trip. Its blobs can be read until ctx ends.
func Survey(ctx context.Context, node infradriver.Node) (*Storage, error) {
	listing, err := command.Output(ctx, node, script("survey-registry"))
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(listing, "end\n") {
		return nil, errors.New("the listing of the registry's storage is cut short")
	}
	s := &Storage{node: node, blobs: embedded.Pool{}, links: map[string]string{}, folders: map[string]bool{}, settings: map[string][]byte{}}
	for line := range strings.Lines(listing) {
		s.note(ctx, strings.TrimSuffix(line, "\n"))
	}
	return s, nil
}

// note skips what it cannot read, which then counts as missing.
func (s *Storage) note(ctx context.Context, line string) {
	kind, rest, _ := strings.Cut(line, " ")
	value, file, _ := strings.Cut(rest, " ")
	digest := v1.Hash{Algorithm: "sha256", Hex: path.Base(path.Dir(file))}
	switch kind {
	case "current":
		s.current = true
	case "setting":
		s.settings[file], _ = base64.StdEncoding.DecodeString(value)
	case "blob":
		size, err := strconv.ParseInt(value, 10, 64)
		if _, invalid := v1.NewHash(digest.String()); err != nil || invalid != nil || path.Dir(file) != path.Dir(blobPath(digest)) {
			return
		}
		if s.folders[path.Dir(file)] = true; file == blobPath(digest) {
			s.blobs.Add(embedded.Blob{Digest: digest, Size: size, Open: func() (io.ReadCloser, error) {
				return verified(outputOf(ctx, s.node, "cat", file), digest, size), nil
			}})
		}
	case "manifest":
		content, _ := base64.StdEncoding.DecodeString(value)
		delete(s.blobs, digest)
		if manifest := embedded.NewBlob("", content); manifest.Digest == digest {
			s.blobs.Add(manifest)
		}
	case "link":
		if file, content, _ := strings.Cut(rest, ":"); strings.HasPrefix(file, storageDir+"/repositories/") && path.Base(file) == "link" && path.Clean(file) == file {
			s.links[file], s.folders[path.Dir(file)] = content, true
		}
	}
}

func blobPath(digest v1.Hash) string {
	return path.Join(storageDir, "blobs", digest.Algorithm, digest.Hex[:2], digest.Hex, "data")
}

// Find sorts images, of which name and digest are known, into those that are here whole and the rest.
func (s *Storage) Find(images []embedded.Image) (found, lacking []embedded.Image) {
	for _, img := range images {
		if whole, err := s.blobs.Image(img, img.Digest()); err == nil {
			found = append(found, whole)
		} else {
			lacking = append(lacking, img)
		}
	}
	return found, lacking
}

// layout lists the images' files such that none comes before what it leads to.
func layout(images []embedded.Image) []infradriver.File {
	var blobs, links, tags []infradriver.File
	for _, img := range images {
		link := func(digest v1.Hash, folder ...string) infradriver.File {
			return infradriver.NewFile(path.Join(storageDir, "repositories", Repository(img), path.Join(folder...), "link"), 0o644, []byte(digest.String()))
		}
		add := func(blob embedded.Blob, folder string) {
			blobs = append(blobs, infradriver.File{Path: blobPath(blob.Digest), Mode: 0o644, Size: blob.Size, SHA256: blob.Digest.Hex, Open: blob.Open})
			links = append(links, link(blob.Digest, folder, blob.Digest.Algorithm, blob.Digest.Hex))
		}
		for _, blob := range img.Blobs {
			add(blob, "_layers")
		}
		for _, manifest := range slices.Backward(img.Manifests) {
			add(manifest, "_manifests/revisions")
		}
		if img.Tag != "" {
			tags = append(tags, link(img.Digest(), "_manifests/tags", img.Tag, "current"))
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(blobs, links, tags), func(file infradriver.File) bool {
		repeated := seen[file.Path]
		seen[file.Path] = true
		return repeated
	})
}

// Missing lists the files to write for the images to be served, in order.
func (s *Storage) Missing(images []embedded.Image) []infradriver.File {
	return slices.DeleteFunc(layout(images), func(file infradriver.File) bool {
		if content, isLink := s.links[file.Path]; isLink {
			return infradriver.NewFile("", 0, []byte(content)).SHA256 == file.SHA256
		}
		blob, found := s.blobs[v1.Hash{Algorithm: "sha256", Hex: file.SHA256}]
		return found && blob.Size == file.Size && file.Path == blobPath(blob.Digest)
	})
}

// Write sends files that Missing listed.
func (s *Storage) Write(ctx context.Context, files []infradriver.File, progress install.Progress) error {
	for files = install.Metered("images", files, progress); len(files) > 0; {
		count, size := 1, files[0].Size
		for count < min(len(files), batchFiles) && size+files[count].Size <= batchBytes {
			count, size = count+1, size+files[count].Size
		}
		if err := s.node.WriteFiles(ctx, files[:count]...); err != nil {
			return err
		}
		files = files[count:]
	}
	return nil
}

// Surplus lists the folders that none of the images needs: links first, and then blobs.
func (s *Storage) Surplus(images []embedded.Image) []string {
	surplus := maps.Clone(s.folders)
	for _, file := range layout(images) {
		delete(surplus, path.Dir(file.Path))
	}
	folders := slices.Sorted(maps.Keys(surplus))
	slices.Reverse(folders)
	return folders
}

// Remove deletes folders that Surplus listed.
func (s *Storage) Remove(ctx context.Context, folders []string) error {
	for batch := range slices.Chunk(folders, batchFiles) {
		if err := s.node.Run(ctx, script("prune-registry", batch...)); err != nil {
			return fmt.Errorf("remove replaced images: %w", err)
		}
	}
	return nil
}
