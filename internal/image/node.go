package image

import (
	"bufio"
	"context"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// CommitNode names a container image, whose Blobs have been added, as the node image for an
// architecture. Its layers are compressed, and its configuration, and so its ID, stays.
func (w *Writer) CommitNode(ctx context.Context, from Named, arch string, progress func(done, total int64)) (Summary, error) {
	name, err := NormalizeName(from.Name)
	if err != nil {
		return Summary{}, err
	}
	added, err := storedImage{name: name, variants: from.Tree.variants}.variant(arch)
	if err != nil {
		return Summary{}, err
	}
	if added, err = w.writeNodeVariant(ctx, added, progress); err != nil {
		return Summary{}, imageError(name, err)
	}
	return w.addVariant(name, added, func(other variant) error {
		if !other.isNode() && other.manifest.Config.Digest != added.manifest.Config.Digest {
			return fmt.Errorf("the store has another image of that name; run `slipway image rm %s`, or give the node image another name", name)
		}
		return nil
	})
}

// isNode goes by the manifest, since a label would change the image's ID.
func (v variant) isNode() bool { return v.manifest.Annotations[LabelType] == string(TypeNode) }

func (w *Writer) writeNodeVariant(ctx context.Context, v variant, progress func(done, total int64)) (variant, error) {
	var sources []LayerSource
	for _, blob := range v.manifest.Layers {
		sources = append(sources, LayerSource{Size: blob.Size, WriteTar: func(out io.Writer) error { return w.copyTar(out, blob) }})
	}
	layers, err := w.AddLayers(ctx, sources, progress)
	if err != nil {
		return variant{}, err
	}
	v.manifest = &v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: bare(v.manifest.Config),
		Layers: []v1.Descriptor{}, Annotations: map[string]string{LabelType: string(TypeNode)},
	}
	v.manifest.Config.MediaType = types.OCIConfigJSON
	for _, layer := range layers {
		v.manifest.Layers = append(v.manifest.Layers, layer.blob)
	}
	platform := v.descriptor.Platform
	v.descriptor, err = w.store.writeDocument(types.OCIManifestSchema1, v.manifest)
	v.descriptor.Platform = platform
	return v, err
}

// copyTar writes out the uncompressed archive of a layer.
func (w *Writer) copyTar(out io.Writer, layer v1.Descriptor) error {
	blob, err := w.Open(layer)
	if err != nil {
		return err
	}
	defer blob.Close()
	plain, err := Decompress(bufio.NewReaderSize(blob, bufferSize))
	if err != nil {
		return err
	}
	defer plain.Close()
	_, err = io.Copy(out, plain)
	return err
}
