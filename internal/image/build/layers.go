package build

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/binary"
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

const (
	// ownLayerSize is the size from which a file is a layer by itself, for other images to share.
	ownLayerSize = 512 << 10
	// Smaller files share layers of about groupSize, so that an update carries little besides what has
	// changed. That size doubles until they make about maxGroups.
	groupSize = 128 << 10
	maxGroups = 256
)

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
	all := slices.Concat(large, blobs.split(), own.split())
	// Registries and engines want an image to have a layer, if only an empty one.
	if len(all)+len(t.inherited) == 0 {
		return []layer{nil}
	}
	return all
}

// split cuts before files that their own path and size choose, so a change to one file moves no cut far from it.
func (l layer) split() (groups []layer) {
	usual := int64(groupSize)
	for total := l.source().Size; total > usual*maxGroups; {
		usual *= 2
	}
	var size int64
	for _, f := range l {
		sum := sha256.Sum256([]byte(f.path))
		// The smallest images keep one layer.
		chosen := int64(binary.BigEndian.Uint32(sum[:]))%usual < f.size && size+f.size > usual/8
		if len(groups) == 0 || chosen || size+f.size > 3*usual {
			groups, size = append(groups, nil), 0
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
		size += f.size
	}
	return groups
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
