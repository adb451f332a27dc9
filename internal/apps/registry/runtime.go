package registry

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

// ErrPlatform is wrapped by the error for an image that a node cannot run.
var ErrPlatform = errors.New("wrong architecture")

// Runnable is as much of an image as one architecture needs.
type Runnable struct {
	embedded.Image
	manifest v1.Manifest
}

// ForArch picks an architecture's part of an image, whose digest stays.
func ForArch(img embedded.Image, arch string) (Runnable, error) {
	found, err := variants(img)
	if err != nil {
		return Runnable{}, err
	}
	// An index lists the variant that runs everywhere first.
	i := slices.IndexFunc(found, func(variant v1.Descriptor) bool { return platformOf(variant) == "linux/"+arch })
	if i < 0 {
		platforms, _ := Platforms(img) // variants has succeeded
		return Runnable{}, fmt.Errorf("%w: %s is for %s, and the node is linux/%s", ErrPlatform, img.Name(), strings.Join(platforms, " and "), arch)
	}
	pool := poolOf(img)
	manifest, err := embedded.Decode[v1.Manifest](pool[found[i].Digest])
	if err != nil {
		return Runnable{}, err
	}
	part, err := pool.Image(img, found[i].Digest)
	indexes := slices.DeleteFunc(slices.Clone(img.Manifests), func(m embedded.Blob) bool { return !m.MediaType.IsIndex() })
	part.Manifests = append(indexes, part.Manifests...)
	return Runnable{part, manifest}, err
}

// ID is what Docker knows the image by.
func (r Runnable) ID() string { return r.manifest.Config.Digest.String() }

func archivePath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

// entries make an archive in both forms: containerd reads OCI's, and Docker its own.
func (r Runnable) entries(name string) ([]infradriver.File, error) {
	root := r.Manifests[0]
	index, indexErr := json.Marshal(v1.IndexManifest{SchemaVersion: 2, Manifests: []v1.Descriptor{{
		MediaType: root.MediaType, Digest: root.Digest, Size: root.Size, Annotations: map[string]string{archive.FullNameAnnotation: name},
	}}})
	entry := tarball.Descriptor{Config: archivePath(r.manifest.Config.Digest), RepoTags: []string{name}}
	for _, layer := range r.manifest.Layers {
		entry.Layers = append(entry.Layers, archivePath(layer.Digest))
	}
	list, listErr := json.Marshal(tarball.Manifest{entry})
	files := []infradriver.File{
		infradriver.NewFile("oci-layout", 0o644, []byte(`{"imageLayoutVersion":"1.0.0"}`)),
		infradriver.NewFile("index.json", 0o644, index),
		infradriver.NewFile("manifest.json", 0o644, list),
	}
	for _, blob := range slices.Concat(r.Manifests, r.Blobs) {
		files = append(files, infradriver.File{Path: archivePath(blob.Digest), Size: blob.Size, Open: blob.Open})
	}
	return files, errors.Join(indexErr, listErr)
}

// feed runs cmd with the image on its standard input.
func (r Runnable) feed(ctx context.Context, node infradriver.Node, cmd infradriver.Command, name string, progress install.Progress) error {
	files, err := r.entries(name)
	if err != nil {
		return err
	}
	stream := produced(ctx, func(_ context.Context, out io.Writer) error {
		writer := tar.NewWriter(out)
		for _, file := range install.Metered(name, files, progress) {
			if err := addEntry(writer, file); err != nil {
				return fmt.Errorf("read %s: %w", name, err)
			}
		}
		return writer.Close()
	})
	defer stream.Close()
	cmd.Stdin = stream
	return node.Run(ctx, cmd)
}

func addEntry(out *tar.Writer, file infradriver.File) error {
	if err := out.WriteHeader(&tar.Header{Name: file.Path, Mode: 0o644, Size: file.Size}); err != nil {
		return err
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, content.Close())
}

// Import puts the image into a node's containerd, pinned, in place of any of its name.
func (r Runnable) Import(ctx context.Context, node infradriver.Node, progress install.Progress) error {
	return r.feed(ctx, node, script("load-image", r.Name()), r.Name(), progress)
}

// ContainerdImages returns the digest of each image in a node's containerd, by name.
func ContainerdImages(ctx context.Context, node infradriver.Node) (map[string]string, error) {
	listing, err := command.Output(ctx, node, install.ImagesCommand("ls"))
	digests := map[string]string{}
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) > 2 && strings.HasPrefix(fields[2], "sha256:") {
			digests[fields[0]] = fields[2]
		}
	}
	return digests, err
}

// WasLoaded reports whether a node's containerd has the name from Import.
func WasLoaded(ctx context.Context, node infradriver.Node, name string) (bool, error) {
	listing, err := command.Output(ctx, node, install.ImagesCommand("ls"))
	return slices.ContainsFunc(strings.Split(listing, "\n"), func(line string) bool {
		return strings.HasPrefix(line, name+" ") && strings.Contains(line, "io.slipway.loaded=true")
	}), err
}

// Drop takes names from a node's containerd. Containers that run go on.
func Drop(ctx context.Context, node infradriver.Node, names []string) error {
	return node.Run(ctx, install.ImagesCommand("rm", names...))
}
