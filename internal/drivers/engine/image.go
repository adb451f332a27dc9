package engine

import (
	"context"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// DefaultNodeImage is the image of container nodes unless they name another. It is built, never pulled.
const DefaultNodeImage = "slipway/node:1"

// ImageOptions says how an image that the engine lacks may be obtained.
type ImageOptions struct {
	// Store is looked in first, even when Offline. It may be nil.
	Store *image.Store
	// Offline refuses to pull or build.
	Offline bool
	// PlainHTTP lists the registries that may be reached without TLS, spelt as in
	// image names: host, or host:port. One on the loopback interface always may.
	PlainHTTP []string
	// MaxParallel caps the layers that are downloaded at once. The default is 3.
	MaxParallel int
	// BuildFrom is the Debian image that the node image is built on. The default is debian:bookworm-slim.
	BuildFrom string
	// AptMirror is the URL of a Debian mirror that replaces the sources of BuildFrom.
	AptMirror string

	// Step is told of each stage, Bytes of the progress of a download, and Log of
	// each line of the engine's output. Each may be nil; calls never overlap.
	Step  func(string)
	Bytes func(label string, done, total int64)
	Log   func(string)
}

// OptionsFor takes the engine's settings in a Clusterfile.
func OptionsFor(settings clusterfile.Engine) ImageOptions {
	return ImageOptions{
		PlainHTTP: settings.PlainHTTP, MaxParallel: settings.MaxParallelDownloads,
		BuildFrom: settings.Build.From, AptMirror: settings.Build.AptMirror,
	}
}

func (o ImageOptions) bytes(label string) func(done, total int64) {
	if o.Bytes == nil {
		return nil
	}
	return func(done, total int64) { o.Bytes(label, done, total) }
}

func (o ImageOptions) step(text string) {
	if o.Step != nil {
		o.Step(text)
	}
}

// imageName is an image reference, with the defaults of the docker command applied.
type imageName struct{ reference.Named }

func parseImageName(ref string) (imageName, error) {
	named, err := reference.ParseDockerRef(ref)
	if err != nil {
		return imageName{}, fmt.Errorf("%q is not an image name like debian:12 or registry.example/team/node:1: %w", ref, err)
	}
	return imageName{named}, nil
}

func (n imageName) short() string { return reference.FamiliarString(n.Named) }

// tag is the name under which a pulled image is loaded. Only an engine's own
// pull can record a digest, so a tag that spells it out stands in for one.
func (n imageName) tag() string {
	if pinned, ok := n.Named.(reference.Digested); ok {
		return fmt.Sprintf("%s:slipway-%s-%.64s", n.Name(), pinned.Digest().Algorithm(), pinned.Digest().Encoded())
	}
	return n.String()
}

// ImageID looks ref up in the engine, and nowhere else.
func (e *Engine) ImageID(ctx context.Context, ref string) (id string, found bool, err error) {
	parsed, err := reference.ParseAnyReference(ref)
	if err != nil {
		_, err = parseImageName(ref)
		return "", false, err
	}
	candidates := []string{ref}
	if named, ok := parsed.(reference.Named); ok {
		if _, pinned := named.(reference.Digested); pinned {
			candidates = append(candidates, imageName{named}.tag())
		}
	}
	for _, candidate := range candidates {
		image, err := e.ImageInspect(ctx, candidate)
		if err == nil {
			return image.ID, true, nil
		}
		if !errdefs.IsNotFound(err) {
			return "", false, fmt.Errorf("look for the image %s: %w", ref, err)
		}
	}
	return "", false, nil
}

// EnsureImage returns the ID of ref, after loading, pulling or building it if the engine
// lacks it. Create containers from the ID: the engine may not know a reference by digest.
func (e *Engine) EnsureImage(ctx context.Context, ref string, opts ImageOptions) (id string, err error) {
	id, found, err := e.ImageID(ctx, ref)
	if found || err != nil {
		return id, err
	}
	name, err := parseImageName(ref)
	if err != nil {
		return "", err
	}
	switch stored, err := e.loadStored(ctx, name, opts); {
	case err != nil:
		return "", fmt.Errorf("take %s from the image store: %w", ref, err)
	case stored:
		return e.madeImageID(ctx, name.tag())
	case opts.Offline:
		return "", offlineError(ref)
	case name.short() == DefaultNodeImage:
		return e.BuildNodeImage(ctx, DefaultNodeImage, opts)
	}
	if err := e.pull(ctx, name, opts); err != nil {
		return "", fmt.Errorf("pull %s: %w", ref, err)
	}
	return e.madeImageID(ctx, name.tag())
}

func offlineError(ref string) error {
	return fmt.Errorf("the container engine lacks the image %s, and --offline forbids fetching it; "+
		"run once without --offline, or bring it from another machine with `slipway image save -f` and `slipway image load`", ref)
}

// madeImageID is ImageID for an image that was just loaded or built.
func (e *Engine) madeImageID(ctx context.Context, tag string) (string, error) {
	id, found, err := e.ImageID(ctx, tag)
	if err == nil && !found {
		return "", fmt.Errorf("the container engine reported no error, yet has no image %s; see its log", tag)
	}
	return id, err
}
