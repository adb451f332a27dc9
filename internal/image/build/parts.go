package build

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
)

// maxManifests bounds those of one image for one architecture.
const maxManifests = 64

// origin is a registry or an archive. It checks what it returns against the digest.
type origin struct {
	document func(v1.Hash) (image.Document, error)
	open     func(v1.Descriptor) (io.ReadCloser, error)
}

// parts is what one architecture needs of a container image.
type parts struct {
	manifests [][]byte
	blobs     []v1.Descriptor
	// others are the platforms that were skipped.
	others  []string
	visited int
}

// add keeps a manifest or an index if it is, or leads to, an image for arch.
func (p *parts) add(from origin, document image.Document, arch string) error {
	switch p.visited++; {
	case p.visited > maxManifests:
		return fmt.Errorf("it has more than %d manifests for one platform", maxManifests)
	case len(document.Content) > embedded.MaxManifestSize:
		return fmt.Errorf("its manifest is larger than the limit of %d MiB", embedded.MaxManifestSize>>20)
	case document.Descriptor.MediaType.IsIndex():
		return p.addIndex(from, document.Content, arch)
	case document.Descriptor.MediaType.IsImage():
		return p.addImage(from, document.Content, arch)
	}
	return fmt.Errorf("it has the type %s, which container runtimes do not read", document.Descriptor.MediaType)
}

// addIndex takes every variant of the architecture, as the node chooses among them.
func (p *parts) addIndex(from origin, raw []byte, arch string) error {
	index, err := v1.ParseIndexManifest(bytes.NewReader(raw))
	if err != nil {
		return fmt.Errorf("its index is damaged: %w", err)
	}
	before := len(p.manifests)
	for _, entry := range index.Manifests {
		if !p.fits(entry.Platform, arch) || !entry.MediaType.IsImage() && !entry.MediaType.IsIndex() {
			continue
		}
		document, err := from.document(entry.Digest)
		if err != nil {
			return fmt.Errorf("its manifest for linux/%s: %w", arch, err)
		}
		if err := p.add(from, document, arch); err != nil {
			return err
		}
	}
	if len(p.manifests) > before {
		p.manifests = append(p.manifests, raw)
	}
	return nil
}

func (p *parts) addImage(from origin, raw []byte, arch string) error {
	manifest, err := v1.ParseManifest(bytes.NewReader(raw))
	if err != nil {
		return fmt.Errorf("its manifest is damaged: %w", err)
	}
	blobs := append([]v1.Descriptor{manifest.Config}, manifest.Layers...)
	for _, blob := range blobs {
		if blob.Digest.Algorithm != "sha256" {
			return errors.New("its manifest lists a blob without a SHA-256 digest")
		}
	}
	// What a pod mounts as a volume may be an artifact, which has no platform.
	if manifest.Config.MediaType.IsConfig() {
		platform, err := readPlatform(from, manifest.Config)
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

func readPlatform(from origin, config v1.Descriptor) (*v1.Platform, error) {
	data, err := image.ReadUpTo(func() (io.ReadCloser, error) { return from.open(config) }, embedded.MaxManifestSize)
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
