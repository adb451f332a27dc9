// Package bundle works out what an archive needs to hold for a Clusterfile, and describes what it holds.
package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// serverArch is the guess for hosts that cannot be asked. A laptop's own says nothing about them.
const serverArch = "amd64"

// Item is a stored image, and which of its architectures are meant: all, if there are none.
type Item struct {
	Name  string
	Archs []string
}

// Options adjusts Gather.
type Options struct {
	// Archs defaults to amd64 for SSH hosts, and to the engine's own for container nodes.
	Archs []string
	// DefaultBase is for a Clusterfile that has no base.
	DefaultBase string
	// CacheDir keeps the downloads for a base.
	CacheDir string
	// Offline refuses to make or pull anything.
	Offline bool
	// Progress is told the bytes done in each step, and Log the engine's output. Neither is nil.
	Progress func(step string, done, total int64)
	Log      func(line string)
	// Warn is told of each container image that the cluster will need and no item has. It is not nil.
	Warn func(message string)
}

type gatherer struct {
	Options
	store *image.Store
	file  *clusterfile.Clusterfile
	// engine is nil if there is none, or no need of one.
	engine *engine.Engine
}

// Gather brings into the store what a Clusterfile needs and the store lacks, and lists all that it needs.
func Gather(ctx context.Context, store *image.Store, file *clusterfile.Clusterfile, opts Options) ([]Item, error) {
	g := &gatherer{Options: opts, store: store, file: file}
	nodeImages, hasSSH := needsOf(file)
	var noEngine error
	if len(nodeImages) > 0 {
		if g.engine, noEngine = engine.Connect(ctx); noEngine == nil {
			defer g.engine.Close()
		} else if len(g.Archs) == 0 {
			return nil, fmt.Errorf("the Clusterfile has container nodes, whose image and platform come from the engine: %w", noEngine)
		}
	}
	if len(g.Archs) == 0 {
		if hasSSH {
			g.Archs = []string{serverArch}
		}
		if g.engine != nil && !slices.Contains(g.Archs, g.engine.Arch()) {
			g.Archs = append(g.Archs, g.engine.Arch())
		}
	}

	if err := g.clusterImages(ctx); err != nil {
		return nil, err
	}
	var items []Item
	for _, name := range g.file.Spec.Image {
		items = append(items, Item{Name: name, Archs: g.Archs})
	}
	if err := g.checkImages(ctx); err != nil {
		return nil, err
	}
	addons, err := g.addons(ctx)
	if err != nil {
		return nil, err
	}
	items = append(items, addons...)
	for _, ref := range nodeImages {
		item, err := g.nodeImage(ctx, ref)
		if err != nil {
			return nil, errors.Join(err, noEngine)
		}
		items = append(items, item)
	}
	return items, nil
}

// NodeImages returns those that a file's containers are made from.
func NodeImages(file *clusterfile.Clusterfile) []string {
	images, _ := needsOf(file)
	return images
}

func needsOf(file *clusterfile.Clusterfile) (nodeImages []string, hasSSH bool) {
	for _, host := range file.Hosts() {
		if host.Container == nil {
			hasSSH = true
		} else if ref := cmp.Or(host.Container.Image, engine.DefaultNodeImage); !slices.Contains(nodeImages, ref) {
			nodeImages = append(nodeImages, ref)
		}
	}
	return nodeImages, hasSSH
}

// clusterImages adds the default base once all others are there, since any of them may be a base.
func (g *gatherer) clusterImages(ctx context.Context) error {
	hasBase := false
	for _, name := range g.file.Spec.Image {
		if err := g.clusterImage(ctx, name); err != nil {
			return err
		}
		summary, err := g.store.Stat(name)
		if err != nil {
			return err
		}
		hasBase = hasBase || summary.Type == image.TypeBase
	}
	if hasBase {
		return nil
	}
	g.file = clusterfiles.WithBase(g.file, g.DefaultBase)
	return g.clusterImage(ctx, g.DefaultBase)
}

func (g *gatherer) clusterImage(ctx context.Context, name string) error {
	summary, err := g.store.Stat(name)
	if errors.Is(err, image.ErrNotFound) {
		return g.fetch(ctx, name)
	}
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(g.Archs), func(arch string) bool { return slices.Contains(summary.Architectures(), arch) })
	if len(missing) == 0 {
		return nil
	}
	// Any other image may have been built here, and what a registry has under its name may be something else.
	cure := "build or pull it with --platform linux/" + strings.Join(g.Archs, ",linux/")
	if summary.Type == image.TypeBase {
		switch version, err := g.upstreamVersion(ctx, summary); {
		case err != nil:
			return err
		case version == "":
			cure = "add that with `slipway image base --from`, from a folder of programs for it"
		case g.Offline:
			cure = "--offline forbids fetching that"
		default:
			return g.makeBase(ctx, summary.Name, version, missing)
		}
	}
	return fmt.Errorf("%w: image %s has nothing for linux/%s; %s", image.ErrNoPlatform, name, strings.Join(missing, " or linux/"), cure)
}

func (g *gatherer) fetch(ctx context.Context, name string) error {
	if g.Offline {
		return fmt.Errorf("%w: %s is not in the store, and --offline forbids fetching it", image.ErrNotFound, name)
	}
	if version, ok := base.UpstreamVersion(name); ok {
		return g.makeBase(ctx, name, version, g.Archs)
	}
	registries, err := remote.ForClusterfile(g.file)
	if err != nil {
		return err
	}
	if _, err := registries.Pull(ctx, g.store, name, g.Archs, g.Progress); err != nil {
		return fmt.Errorf("image %s is not in the store, and could not be fetched: %w", name, err)
	}
	return nil
}

// upstreamVersion is empty for a base that was not made from upstream's releases.
func (g *gatherer) upstreamVersion(ctx context.Context, summary image.Summary) (string, error) {
	payload, err := g.store.Peek(ctx, summary.Name, summary.Architectures()[0])
	if err != nil {
		return "", err
	}
	defer payload.Close()
	stored, err := base.Read(payload)
	if err != nil || !base.IsUpstream(stored) {
		return "", err
	}
	return stored.Versions.Kubernetes, nil
}

func (g *gatherer) makeBase(ctx context.Context, name, version string, archs []string) error {
	_, err := base.FromUpstream(ctx, g.store, version, base.UpstreamOptions{Name: name, Architectures: archs, CacheDir: g.CacheDir, Progress: g.Progress})
	if err != nil {
		return fmt.Errorf("make the base image %s: %w", name, err)
	}
	return nil
}

// nodeImage takes what the engine has for its own architecture, and what the store has for the others.
func (g *gatherer) nodeImage(ctx context.Context, ref string) (Item, error) {
	name, err := engine.StoredName(ref)
	if err != nil {
		return Item{}, err
	}
	if g.engine != nil && slices.Contains(g.Archs, g.engine.Arch()) {
		opts := engine.OptionsFor(g.file.Spec.Engine)
		opts.Offline, opts.Store, opts.Bytes, opts.Log = g.Offline, g.store, g.Progress, g.Log
		opts.Step = func(step string) { g.Progress(step, 0, 0) }
		if err := g.engine.Export(ctx, ref, opts); err != nil {
			return Item{}, err
		}
	}
	summary, err := g.store.Stat(name)
	if err != nil && !errors.Is(err, image.ErrNotFound) {
		return Item{}, err
	}
	archs := slices.DeleteFunc(summary.Architectures(), func(arch string) bool { return !slices.Contains(g.Archs, arch) })
	if len(archs) == 0 {
		return Item{}, fmt.Errorf("%w: the node image %s for linux/%s has to come from a container engine of that architecture; "+
			"point DOCKER_HOST at one, or load an archive that was saved there", image.ErrNoPlatform, ref, strings.Join(g.Archs, " or linux/"))
	}
	return Item{Name: name, Archs: archs}, nil
}
