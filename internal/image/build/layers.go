package build

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
)

// ownLayerSize is the size from which a file is a layer by itself, for other images to share.
const ownLayerSize = 4 << 20

// layer is files in order of path.
type layer []file

// layers keeps the small files of the container images apart from the user's, which change more often.
func (t *tree) layers() []layer {
	var large []layer
	var blobs, own layer
	for _, name := range slices.Sorted(maps.Keys(t.added)) {
		switch f := t.added[name]; {
		case f.size >= ownLayerSize:
			large = append(large, layer{f})
		case strings.HasPrefix(name, embedded.Dir+"/"):
			blobs = append(blobs, f)
		default:
			own = append(own, f)
		}
	}
	if len(blobs) > 0 {
		large = append(large, blobs)
	}
	// Registries and engines want an image to have a layer, if only an empty one.
	if len(own) > 0 || len(large)+len(t.inherited) == 0 {
		large = append(large, own)
	}
	return large
}

func (l layer) equal(other layer) bool {
	return slices.EqualFunc(l, other, func(a, b file) bool { return a.path == b.path && a.mode == b.mode && a.origin == b.origin })
}

func (l layer) source() image.LayerSource {
	source := image.LayerSource{WriteTar: l.writeTar}
	for _, f := range l {
		source.Size += f.size
	}
	return source
}

func (l layer) writeTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, f := range l {
		if err := f.writeTo(archive); err != nil {
			return fmt.Errorf("add %s: %w", f.path, err)
		}
	}
	return archive.Close()
}

func (f file) writeTo(archive *tar.Writer) error {
	content, err := f.open()
	if err != nil {
		return err
	}
	defer content.Close()
	header := &tar.Header{Typeflag: tar.TypeReg, Name: f.path, Mode: int64(f.mode), Size: f.size, ModTime: time.Unix(0, 0)}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	written, err := io.Copy(archive, content)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && written != f.size {
		return errors.New("it changed during the build; build again")
	}
	return err
}

// commit writes once each layer that architectures share.
func (b *builder) commit(ctx context.Context, variants []*variant) (image.Summary, error) {
	var distinct []layer
	var sources []image.LayerSource
	for _, v := range variants {
		for _, l := range v.tree.layers() {
			if !slices.ContainsFunc(distinct, l.equal) {
				distinct, sources = append(distinct, l), append(sources, l.source())
			}
		}
	}
	written, err := b.writer.AddLayers(ctx, sources, image.StepProgress(b.Progress, "writing layers"))
	if err != nil {
		return image.Summary{}, err
	}

	var all []image.Variant
	for _, v := range variants {
		var layers []image.Layer
		if v.parent.Name != "" {
			if layers, _, err = b.writer.LayersOf(v.parent.Name, v.arch); err != nil {
				return image.Summary{}, err
			}
		}
		for _, l := range v.tree.layers() {
			layers = append(layers, written[slices.IndexFunc(distinct, l.equal)])
		}
		all = append(all, image.Variant{Arch: v.arch, Config: v.config, Layers: layers})
	}
	for _, alias := range b.Aliases {
		if _, err := b.writer.CommitAll(alias, all); err != nil {
			return image.Summary{}, err
		}
	}
	return b.writer.CommitAll(b.Name, all)
}
