package install

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// maxManifest is the most that registries accept.
const maxManifest = 4 << 20

// DockerCommand names the socket, since root may have chosen another engine for the client.
func DockerCommand(args ...string) infradriver.Command {
	return infradriver.Command{Argv: append([]string{programDir + "/docker", "--host", "unix://" + DockerSocket}, args...)}
}

type dockerStore struct{}

func (dockerStore) unit() string { return dockerUnit }

func (dockerStore) answered(known *facts.Facts) bool { return known.DockerImagesListed }

func (dockerStore) list(ctx context.Context, node infradriver.Node) (*facts.Facts, error) {
	listing, err := command.Output(ctx, node, DockerCommand("images", "--no-trunc", "--format", "{{.Repository}}:{{.Tag}} {{.ID}}"))
	known := &facts.Facts{DockerImages: map[string]string{}}
	for line := range strings.Lines(listing) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		known.DockerImages[name] = id
	}
	return known, err
}

// missing goes by the tag, which Docker sets only after it has loaded all of an image.
func (dockerStore) missing(images []base.SystemImage, known *facts.Facts) []base.SystemImage {
	return slices.DeleteFunc(images, func(i base.SystemImage) bool {
		name, err := reference.ParseNormalizedNamed(i.Ref)
		return err == nil && known.DockerImages[reference.FamiliarString(name)] == i.ConfigDigest
	})
}

func (dockerStore) load(ctx context.Context, node infradriver.Node, image base.SystemImage, archive io.Reader) error {
	reader, writer := io.Pipe()
	converted := make(chan error, 1)
	go func() {
		err := writeDockerArchive(writer, image, archive)
		writer.CloseWithError(err)
		converted <- err
	}()
	cmd := DockerCommand("load", "--quiet")
	cmd.Stdin = reader
	err := node.Run(ctx, cmd)
	reader.CloseWithError(io.ErrClosedPipe)
	if cause := <-converted; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return fmt.Errorf("read the image %s: %w", image.Ref, cause)
	}
	return err
}

// writeDockerArchive copies an OCI archive and adds the manifest.json without which Docker's own
// store does not read it.
func writeDockerArchive(to io.Writer, image base.SystemImage, archive io.Reader) error {
	in, out := tar.NewReader(archive), tar.NewWriter(to)
	var encoded bytes.Buffer
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		var content io.Reader = in
		if path.Clean(header.Name) == blobPath(image.Digest) && header.Size <= maxManifest {
			content = io.TeeReader(in, &encoded)
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.CopyN(out, content, header.Size); err != nil {
			return err
		}
	}
	manifest, err := v1.ParseManifest(&encoded)
	if err != nil {
		return fmt.Errorf("its manifest %s is missing or damaged: %w", image.Digest, err)
	}
	entry := tarball.Descriptor{Config: blobPath(manifest.Config.Digest.String()), RepoTags: []string{image.Ref}}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blobPath(layer.Digest.String()))
	}
	listing := mustJSON(tarball.Manifest{entry})
	if err := out.WriteHeader(&tar.Header{Name: "manifest.json", Mode: 0o644, Size: int64(len(listing))}); err != nil {
		return err
	}
	if _, err := out.Write(listing); err != nil {
		return err
	}
	// The archive's padding counts towards the progress.
	if _, err := io.Copy(io.Discard, archive); err != nil {
		return err
	}
	return out.Close()
}

func blobPath(digest string) string { return "blobs/" + strings.Replace(digest, ":", "/", 1) }
