package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// outlineMissing lets an image that is not in the store stand as the base, if upstream has it.
// It is fetched only once Preflight knows the nodes' architectures and has found no fault.
func (b *Bases) outlineMissing(name string) error {
	version, upstream := base.UpstreamVersion(name)
	if !upstream {
		return fmt.Errorf("image %s is not in the store: pick one from `slipway image ls`, or make it with `slipway image base`", name)
	}
	outline, err := base.Outline(version)
	if err != nil {
		return fmt.Errorf("image %s: %w; name a supported version in spec.image, such as %s", name, err, clusterfile.DefaultImage)
	} else if b.options.Offline {
		return fmt.Errorf("image %s is not in the store, and --offline forbids fetching it: bring it with `slipway image load`, or make it with `slipway image base`", name)
	}
	b.outline, b.summary = outline, image.Summary{Name: name, Type: image.TypeBase}
	return nil
}

// Has reports whether the store has the base for an architecture.
func (b *Bases) Has(arch string) bool { return slices.Contains(b.summary.Architectures(), arch) }

// CanFetch reports whether architectures can be added to from, the base, out of upstream's releases.
func (b *Bases) CanFetch(from *base.Base) bool {
	return !b.options.Offline && (b.outline != nil || base.IsUpstream(from))
}

// Fetch adds architectures to the base, from upstream.
func (b *Bases) Fetch(ctx context.Context, task *Task, from *base.Base, architectures []string) error {
	task.Await("fetching " + b.summary.Name)
	summary, err := base.FromUpstream(ctx, b.store, from.Versions.Kubernetes, base.UpstreamOptions{
		Name: b.summary.Name, Architectures: architectures, CacheDir: b.options.CacheDir, Progress: task.Bytes,
	})
	if err != nil {
		return fmt.Errorf("image %s is not in the store, and could not be fetched: %w", b.summary.Name, err)
	}
	b.summary, b.outline = summary, nil
	return nil
}
