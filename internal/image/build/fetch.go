package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/embedded"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/internal/image/remote"
)

const (
	maxParallel = 4
	// maxManifests bounds those of one image for one architecture.
	maxManifests = 64
)

// container is a container image to embed. Its name is looked up once, so that all architectures
// agree on what it means.
type container struct {
	scan.Found
	digest v1.Hash
	// parts has an entry for each architecture that needs the image.
	parts map[string]*parts
	err   error
}

// parts is what one architecture needs of a container image.
type parts struct {
	manifests [][]byte
	blobs     []download.File
	// others are the platforms that were passed over.
	others  []string
	visited int
}

func containersOf(variants []*variant) []*container {
	var containers []*container
	for _, v := range variants {
		for _, found := range v.wanted {
			i := slices.IndexFunc(containers, func(c *container) bool { return c.Name == found.Name })
			if i < 0 {
				i, containers = len(containers), append(containers, &container{Found: found, parts: map[string]*parts{}})
			}
			containers[i].parts[v.arch] = &parts{}
		}
	}
	return containers
}

// fetch puts the blobs in the cache, and starts on them only once every name has been found.
func (b *builder) fetch(ctx context.Context, containers []*container, cache *download.Cache) error {
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for _, c := range containers {
		group.Go(func() error {
			c.err = c.resolve(ctx, b.Registries, b.Architectures)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := failures(containers); err != nil {
		return err
	}

	var blobs []download.File
	for _, c := range containers {
		blobs = append(blobs, c.blobs()...)
	}
	if err := cache.Fetch(ctx, blobs, b.progress("fetching container images")); err == nil {
		return nil
	}
	// That stopped at the first failure. Going on image by image finds all of them.
	for _, c := range containers {
		if c.err = cache.Fetch(ctx, c.blobs(), b.progress("fetching "+c.Name)); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return failures(containers)
}

func failures(containers []*container) error {
	var lines []string
	for _, c := range containers {
		if c.err != nil {
			lines = append(lines, fmt.Sprintf("  %s (in %s): %v", c.Name, c.Place, c.err))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d container images cannot be fetched; to leave one out, list it in %s:\n%w", len(lines), len(containers), scan.IgnoreFile, joinLines(lines))
}

func (c *container) blobs() (blobs []download.File) {
	for _, p := range c.parts {
		blobs = append(blobs, p.blobs...)
	}
	return blobs
}

func (c *container) resolve(ctx context.Context, registries *remote.Client, archs []string) error {
	found, err := registries.Locate(ctx, c.Name)
	if err != nil {
		return err
	}
	c.digest = found.Root.Digest
	for _, arch := range archs {
		p, needed := c.parts[arch]
		if !needed {
			continue
		}
		if err := p.add(ctx, found, found.Root, arch); err != nil {
			return err
		}
		if len(p.manifests) == 0 {
			return fmt.Errorf("it has no image for linux/%s, only for [%s]", arch, strings.Join(p.others, ", "))
		}
	}
	return nil
}

// add keeps a manifest or an index if it is, or leads to, an image for arch.
func (p *parts) add(ctx context.Context, from *remote.Located, document *ggcrremote.Descriptor, arch string) error {
	switch p.visited++; {
	case p.visited > maxManifests:
		return fmt.Errorf("it has more than %d manifests for one platform", maxManifests)
	case len(document.Manifest) > embedded.MaxManifestSize:
		return fmt.Errorf("its manifest is larger than the limit of %d MiB", embedded.MaxManifestSize>>20)
	case document.MediaType.IsIndex():
		return p.addIndex(ctx, from, document.Manifest, arch)
	case document.MediaType.IsImage():
		return p.addImage(ctx, from, document.Manifest, arch)
	}
	return fmt.Errorf("it has the type %s, which container runtimes do not read", document.MediaType)
}

// addIndex takes every variant of the architecture, as the node chooses among them.
func (p *parts) addIndex(ctx context.Context, from *remote.Located, raw []byte, arch string) error {
	index, err := v1.ParseIndexManifest(bytes.NewReader(raw))
	if err != nil {
		return fmt.Errorf("its index is damaged: %w", err)
	}
	before := len(p.manifests)
	for _, entry := range index.Manifests {
		if !p.fits(entry.Platform, arch) || !entry.MediaType.IsImage() && !entry.MediaType.IsIndex() {
			continue
		}
		document, err := from.Manifest(ctx, entry.Digest)
		if err != nil {
			return fmt.Errorf("its manifest for linux/%s: %w", arch, err)
		}
		if err := p.add(ctx, from, document, arch); err != nil {
			return err
		}
	}
	if len(p.manifests) > before {
		p.manifests = append(p.manifests, raw)
	}
	return nil
}

func (p *parts) addImage(ctx context.Context, from *remote.Located, raw []byte, arch string) error {
	manifest, err := v1.ParseManifest(bytes.NewReader(raw))
	if err != nil {
		return fmt.Errorf("its manifest is damaged: %w", err)
	}
	var blobs []download.File
	for _, blob := range append([]v1.Descriptor{manifest.Config}, manifest.Layers...) {
		if blob.Digest.Algorithm != "sha256" {
			return errors.New("its manifest lists a blob without a SHA-256 digest")
		}
		blobs = append(blobs, from.Blob(blob))
	}
	// What a pod mounts as a volume may be an artifact, which has no platform.
	if manifest.Config.MediaType.IsConfig() {
		platform, err := readPlatform(ctx, blobs[0])
		if err != nil {
			return fmt.Errorf("read its configuration: %w", err)
		}
		if !p.fits(platform, arch) {
			return nil
		}
	}
	p.manifests, p.blobs = append(p.manifests, raw), append(p.blobs, blobs...)
	return nil
}

func readPlatform(ctx context.Context, config download.File) (*v1.Platform, error) {
	r, err := config.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, embedded.MaxManifestSize))
	if err != nil {
		return nil, err
	}
	var platform v1.Platform
	return &platform, json.Unmarshal(data, &platform)
}

// fits lets pass what names no platform.
func (p *parts) fits(platform *v1.Platform, arch string) bool {
	if platform == nil || platform.Architecture == "" || platform.OS == "linux" && platform.Architecture == arch {
		return true
	}
	if name := platform.String(); platform.OS != "unknown" && !slices.Contains(p.others, name) {
		p.others = append(p.others, name)
	}
	return false
}
