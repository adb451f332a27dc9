package registry

import (
	"context"
	"strings"

	"github.com/distribution/reference"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

// DockerName is the image's name in Docker, which takes one without a host for Docker Hub's.
func DockerName(img embedded.Image) string { return FullName(img.Name()) }

// FullName completes a name with the host and the folder that the docker command assumes.
func FullName(name string) string {
	if named, err := reference.ParseNormalizedNamed(name); err == nil {
		return named.String()
	}
	return name
}

// ShortName is the image's name as the docker command shows it.
func ShortName(img embedded.Image) string {
	if named, err := reference.ParseNormalizedNamed(img.Name()); err == nil {
		return reference.FamiliarString(named)
	}
	return img.Name()
}

// DockerImages returns the ID of each image in a node's Docker, by DockerName.
func DockerImages(ctx context.Context, node infradriver.Node) (map[string]string, error) {
	listing, err := command.Output(ctx, node, install.DockerCommand("image", "ls", "--no-trunc", "--format", "{{.Repository}}:{{.Tag}} {{.ID}}"))
	ids := map[string]string{}
	for line := range strings.Lines(listing) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		ids[FullName(name)] = id
	}
	return ids, err
}

// Preload puts the image into a node's Docker, in place of any of its name.
func (r Runnable) Preload(ctx context.Context, node infradriver.Node, progress install.Progress) error {
	return r.feed(ctx, node, install.DockerCommand("load", "--quiet"), DockerName(r.Image), progress)
}

// CopyInDocker takes an image from one node's Docker to another's.
func CopyInDocker(ctx context.Context, from, to infradriver.Node, name string) error {
	archive := outputOf(ctx, from, install.DockerCommand("save", name).Argv...)
	defer archive.Close()
	load := install.DockerCommand("load", "--quiet")
	load.Stdin = archive
	return to.Run(ctx, load)
}
