package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
)

// Writer adds images to a store. Its blobs are safe from collection until it
// is closed, when those that no name has come to use are freed.
type Writer struct{ *Reader }

// LayerSource produces one layer.
type LayerSource struct {
	// Size is about how many bytes WriteTar writes. It weighs the progress.
	Size int64
	// WriteTar writes an uncompressed tar archive.
	WriteTar func(io.Writer) error
}

// Layer is a layer in the store.
type Layer struct {
	blob   v1.Descriptor
	diffID v1.Hash
}

// NewWriter creates the store's folder if need be. Close the result.
func (s *Store) NewWriter() (*Writer, error) {
	lease, err := s.leaseToWrite()
	if err != nil {
		return nil, err
	}
	if err := s.requestCollection(); err != nil {
		lease.Close()
		return nil, fmt.Errorf("write to the image store: %w", err)
	}
	return &Writer{lease}, nil
}

// AddLayers compresses layers into the store, several at a time. Progress may
// be nil; calls to it do not overlap.
func (w *Writer) AddLayers(ctx context.Context, sources []LayerSource, progress func(done, total int64)) ([]Layer, error) {
	sizes := make([]int64, len(sources))
	for i, source := range sources {
		sizes[i] = source.Size
	}
	layers := make([]Layer, len(sources))
	err := inParallel(ctx, sizes, progress, func(i int, meter io.Writer) error {
		uncompressed := NewDigester()
		blob, err := w.store.writeBlob(types.OCILayer, func(out io.Writer) error {
			compressor, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
			if err != nil {
				return err
			}
			if err := sources[i].WriteTar(io.MultiWriter(meter, uncompressed, compressor)); err != nil {
				return err
			}
			return compressor.Close()
		})
		layers[i] = Layer{blob: blob, diffID: uncompressed.Digest()}
		return err
	})
	if err != nil {
		return nil, err
	}
	return layers, nil
}

// Commit gives a name to the layers as the image for one architecture. The
// name keeps its other architectures, which must be of the same type and
// component versions.
func (w *Writer) Commit(name, arch string, config v1.Config, layers []Layer) (Summary, error) {
	name, err := NormalizeName(name)
	if err != nil {
		return Summary{}, err
	}
	added, err := w.writeVariant(arch, config, layers)
	if err != nil {
		return Summary{}, imageError(name, err)
	}

	// A cluster may mix architectures, so one name must never mean two sets of versions.
	return w.addVariant(name, added, func(other variant) error {
		if what := difference(other.config.Labels, added.config.Labels); what != "" && other.arch != added.arch {
			return fmt.Errorf("the name is taken by an image for %s with %s: remove that first, or choose another name", other.arch, what)
		}
		return nil
	})
}

// addVariant puts a variant beside the name's other architectures, unless check refuses one that the name has.
func (w *Writer) addVariant(name string, added variant, check func(other variant) error) (Summary, error) {
	img := storedImage{name: name, variants: []variant{added}}
	err := w.store.updateIndex(func(index *v1.IndexManifest) error {
		if i := slices.IndexFunc(index.Manifests, isNamed(name)); i >= 0 {
			others, err := w.store.variants(index.Manifests[i])
			if err != nil && !errors.Is(err, errDamaged) {
				return err
			}
			for _, other := range others {
				if err := check(other); err != nil {
					return err
				}
				if other.arch != added.arch {
					img.variants = append(img.variants, other)
				}
			}
		}
		return w.name(index, &img)
	})
	if err != nil {
		return Summary{}, imageError(name, err)
	}
	return img.summary(), nil
}

// Variant is the image for one architecture.
type Variant struct {
	Arch   string
	Config v1.Config
	Layers []Layer
}

// CommitAll makes a name mean these variants and no others. The same variants,
// in any order, give the same digest.
func (w *Writer) CommitAll(name string, variants []Variant) (Summary, error) {
	name, err := NormalizeName(name)
	if err != nil {
		return Summary{}, err
	}
	if len(variants) == 0 {
		return Summary{}, imageError(name, errors.New("no architecture was given"))
	}
	img := storedImage{name: name}
	for _, v := range variants {
		if slices.ContainsFunc(img.variants, func(other variant) bool { return other.arch == v.Arch }) {
			return Summary{}, imageError(name, fmt.Errorf("%s was given twice", v.Arch))
		}
		added, err := w.writeVariant(v.Arch, v.Config, v.Layers)
		if err != nil {
			return Summary{}, imageError(name, err)
		}
		img.variants = append(img.variants, added)
	}
	if err := w.store.updateIndex(func(index *v1.IndexManifest) error { return w.name(index, &img) }); err != nil {
		return Summary{}, imageError(name, err)
	}
	return img.summary(), nil
}

// LayersOf returns the layers and settings of a stored image, to build another on.
func (w *Writer) LayersOf(name, arch string) ([]Layer, v1.Config, error) {
	img, err := w.store.find(name)
	if err != nil {
		return nil, v1.Config{}, err
	}
	v, err := img.variant(arch)
	if err != nil {
		return nil, v1.Config{}, err
	}
	if len(v.diffIDs) != len(v.manifest.Layers) {
		return nil, v1.Config{}, imageError(img.name, errors.New("its manifest and its configuration list different numbers of layers"))
	}
	var layers []Layer
	for i, blob := range v.manifest.Layers {
		// They go into an OCI manifest, where some tools refuse Docker's names for the same formats.
		switch blob.MediaType {
		case types.DockerLayer:
			blob.MediaType = types.OCILayer
		case types.DockerUncompressedLayer:
			blob.MediaType = types.OCIUncompressedLayer
		}
		layers = append(layers, Layer{blob: bare(blob), diffID: v.diffIDs[i]})
	}
	return layers, v.config, nil
}

// name writes the index of an image's variants, and enters it in the store's own.
func (w *Writer) name(index *v1.IndexManifest, img *storedImage) error {
	slices.SortStableFunc(img.variants, byArch)
	var manifests []v1.Descriptor
	for _, v := range img.variants {
		manifests = append(manifests, v.descriptor)
	}
	root, err := w.store.writeDocument(types.OCIImageIndex, newIndex(manifests))
	if err != nil {
		return err
	}
	img.digest = root.Digest
	setEntry(index, withName(root, img.name))
	return nil
}

func (w *Writer) writeVariant(arch string, config v1.Config, layers []Layer) (variant, error) {
	file := v1.ConfigFile{OS: linux, Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{}}}
	manifest := &v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: []v1.Descriptor{}}
	for _, layer := range layers {
		file.RootFS.DiffIDs = append(file.RootFS.DiffIDs, layer.diffID)
		manifest.Layers = append(manifest.Layers, layer.blob)
	}
	var err error
	if manifest.Config, err = w.store.writeDocument(types.OCIConfigJSON, file); err != nil {
		return variant{}, err
	}
	descriptor, err := w.store.writeDocument(types.OCIManifestSchema1, manifest)
	return newVariant(descriptor, manifest, &file), err
}

func difference(old, added map[string]string) string {
	if TypeOf(old) != TypeOf(added) {
		return fmt.Sprintf("type %s, not %s", TypeOf(old), TypeOf(added))
	}
	for _, c := range componentsOf(old) {
		if version, ok := added[LabelVersionPrefix+c.Name]; ok && version != c.Version {
			return fmt.Sprintf("%s %s, not %s", c.Name, c.Version, version)
		}
	}
	return ""
}
