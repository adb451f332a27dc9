package install

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// imageStore is the program that holds a node's system images.
type imageStore interface {
	unit() string
	// answered reports whether the facts have the store's images.
	answered(known *facts.Facts) bool
	// list returns as much of the node's facts as missing needs, however long that takes.
	list(ctx context.Context, node infradriver.Node) (*facts.Facts, error)
	missing(images []base.SystemImage, known *facts.Facts) []base.SystemImage
	load(ctx context.Context, node infradriver.Node, image base.SystemImage, archive io.Reader) error
}

// ImagesCommand works on the images that kubelet sees in containerd.
func ImagesCommand(verb string, args ...string) infradriver.Command {
	return infradriver.Command{Argv: append([]string{programDir + "/ctr", "-n", "k8s.io", "images", verb}, args...)}
}

type containerdStore struct{}

func (containerdStore) unit() string { return ContainerdUnit }

func (containerdStore) answered(known *facts.Facts) bool { return known.ImagesListed }

func (containerdStore) list(ctx context.Context, node infradriver.Node) (*facts.Facts, error) {
	listing, err := command.Output(ctx, node, ImagesCommand("ls"))
	known := &facts.Facts{Images: map[string]string{}}
	for line := range strings.Lines(listing) {
		if name, digest, ok := facts.PinnedImage(line); ok {
			known.Images[name] = digest
		}
	}
	return known, err
}

func (containerdStore) missing(images []base.SystemImage, known *facts.Facts) []base.SystemImage {
	return slices.DeleteFunc(images, func(i base.SystemImage) bool { return known.Images[i.Ref] == i.Digest })
}

func (containerdStore) load(ctx context.Context, node infradriver.Node, image base.SystemImage, archive io.Reader) error {
	cmd := script("import-image", image.Ref)
	cmd.Stdin = archive
	return node.Run(ctx, cmd)
}

// ReleaseOldImages unpins the system images that the base has other tags of.
func ReleaseOldImages(ctx context.Context, node infradriver.Node, from *base.Base, known *facts.Facts) error {
	var old []string
	for name := range known.Images {
		if slices.ContainsFunc(from.SystemImages, func(i base.SystemImage) bool {
			return name != i.Ref && strings.HasPrefix(name, strings.TrimSuffix(i.Ref, i.Tag))
		}) {
			old = append(old, name)
		}
	}
	if len(old) == 0 {
		return nil
	}
	return node.Run(ctx, script("unpin-images", old...))
}
