package image

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// linux is the only operating system that nodes run.
const linux = "linux"

// storedImage is what a name points at.
type storedImage struct {
	name     string
	digest   v1.Hash
	variants []variant // at least one, in order of architecture
}

// variant is an image for one architecture.
type variant struct {
	arch       string
	descriptor v1.Descriptor
	manifest   *v1.Manifest
	config     v1.Config
	diffIDs    []v1.Hash
}

func newVariant(blob v1.Descriptor, manifest *v1.Manifest, config *v1.ConfigFile) variant {
	blob = bare(blob)
	blob.Platform = config.Platform()
	return variant{arch: config.Architecture, descriptor: blob, manifest: manifest, config: config.Config, diffIDs: config.RootFS.DiffIDs}
}

func newIndex(manifests []v1.Descriptor) *v1.IndexManifest {
	return &v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: manifests}
}

func (s *Store) readIndex() (*v1.IndexManifest, error) {
	data, err := os.ReadFile(s.path(indexFile))
	if errors.Is(err, fs.ErrNotExist) {
		return newIndex(nil), nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the image store: %w", err)
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(data))
	if err != nil {
		return nil, s.unreadable(indexFile, err)
	}
	return index, nil
}

// updateIndex changes the list of names, one process at a time. The caller
// holds a lease.
func (s *Store) updateIndex(change func(*v1.IndexManifest) error) error {
	lock := flock.New(s.path(indexLock))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the image store: %w", err)
	}
	defer lock.Close()

	index, err := s.readIndex()
	if err != nil {
		return err
	}
	if err := change(index); err != nil {
		return err
	}
	return s.writeJSON(s.path(indexFile), index)
}

// lookUp returns a name's entry in the index. It needs no lease.
func (s *Store) lookUp(name string) (v1.Descriptor, error) {
	name, err := NormalizeName(name)
	if err != nil {
		return v1.Descriptor{}, err
	}
	index, err := s.readIndex()
	if err != nil {
		return v1.Descriptor{}, err
	}
	i := slices.IndexFunc(index.Manifests, isNamed(name))
	if i < 0 {
		// buildah, and so sealos, puts this before the name of what it builds, and finds it without.
		i = slices.IndexFunc(index.Manifests, isNamed("localhost/"+name))
	}
	if i < 0 {
		return v1.Descriptor{}, fmt.Errorf("%w: %s", ErrNotFound, name)
	}
	return index.Manifests[i], nil
}

func (s *Store) find(name string) (storedImage, error) {
	entry, err := s.lookUp(name)
	if err != nil {
		return storedImage{}, err
	}
	return s.load(entry)
}

// findLeased is find for a caller that has no lease, and will read no layer.
func (s *Store) findLeased(name string) (storedImage, error) {
	lease, err := s.NewReader()
	if err != nil {
		return storedImage{}, err
	}
	defer lease.Close()
	return s.find(name)
}

func (s *Store) load(entry v1.Descriptor) (storedImage, error) {
	variants, err := s.variants(entry)
	if err == nil && len(variants) == 0 {
		err = errors.New("it has nothing for Linux")
	}
	if err != nil {
		return storedImage{}, imageError(nameOf(entry), err)
	}
	slices.SortStableFunc(variants, byArch)
	return storedImage{name: nameOf(entry), digest: entry.Digest, variants: variants}, nil
}

func byArch(a, b variant) int { return cmp.Compare(a.arch, b.arch) }

// variants finds the Linux images below a blob. That leaves out the signatures
// and attestations that other builders put in an index.
func (s *Store) variants(blob v1.Descriptor) ([]variant, error) {
	if blob.MediaType.IsImage() {
		manifest, err := readDocument(s, blob, v1.ParseManifest)
		if err != nil || !manifest.Config.MediaType.IsConfig() {
			return nil, err
		}
		config, err := readDocument(s, manifest.Config, v1.ParseConfigFile)
		if err != nil || config.OS != linux {
			return nil, err
		}
		return []variant{newVariant(blob, manifest, config)}, nil
	}

	children, err := s.children(blob)
	if err != nil {
		return nil, err
	}
	var variants []variant
	for _, child := range children {
		found, err := s.variants(child)
		if err != nil {
			return nil, err
		}
		variants = append(variants, found...)
	}
	return variants, nil
}

func (img storedImage) variant(arch string) (variant, error) {
	for _, v := range img.variants {
		if v.arch == arch {
			return v, nil
		}
	}
	return variant{}, fmt.Errorf("image %s is for %s, not %s: make it for %s too",
		img.name, strings.Join(img.summary().Architectures(), " and "), arch, arch)
}
