package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// WriteOptions adjusts Write. Each field may be nil.
type WriteOptions struct {
	// Since has the layers to leave out.
	Since    *Predecessor
	Key      signature.Signer
	Progress func(done, total int64)
}

// Write streams images out of a store. The same images, in any order, give the same bytes but for the signature.
func Write(ctx context.Context, out io.Writer, from *image.Reader, images []image.Named, opts WriteOptions) error {
	blobs := map[string]ownedBlob{}
	for _, img := range images {
		for _, blob := range img.Tree.Blobs {
			if _, listed := blobs[blob.Digest.Hex]; !listed {
				blobs[blob.Digest.Hex] = ownedBlob{blob, img.Name}
			}
		}
	}
	record := formatRecord{Format: wholeFormat}
	if opts.Since != nil {
		record.Needs, record.Beside = opts.Since.leaveOut(blobs), opts.Since.beside(images)
	}
	if len(record.Needs) > 0 {
		record.Format = updateFormat
	}
	documents, err := documentsOf(images, record)
	if err != nil {
		return err
	}
	buffered, written := bufio.NewWriterSize(out, bufferSize), image.NewDigester()
	files := tar.NewWriter(buffered)
	if opts.Key != nil {
		files = tar.NewWriter(io.MultiWriter(buffered, written))
	}
	for _, document := range documents {
		if err := begin(files, document.path, int64(len(document.content))); err != nil {
			return err
		}
		if _, err := files.Write(document.content); err != nil {
			return err
		}
	}

	counter := &download.Counter{Report: opts.Progress}
	for _, blob := range blobs {
		counter.Total += blob.Size
	}
	for _, hex := range slices.Sorted(maps.Keys(blobs)) {
		if err := writeBlob(ctx, files, from, blobs[hex].Descriptor, counter); err != nil {
			return fmt.Errorf("image %s: %w", blobs[hex].owner, err)
		}
	}
	if opts.Key == nil {
		err = files.Close()
	} else if err = files.Flush(); err == nil {
		err = writeSignature(buffered, opts.Key, written.Digest())
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

type ownedBlob struct {
	v1.Descriptor
	owner string
}

type document struct {
	path    string
	content []byte
}

// documentsOf starts with the format, so that a reader can stop there.
func documentsOf(images []image.Named, record formatRecord) ([]document, error) {
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	manifests := map[string][]byte{}
	for _, img := range slices.SortedFunc(slices.Values(images), func(a, b image.Named) int { return cmp.Compare(a.Name, b.Name) }) {
		entry := img.Tree.Root().Descriptor
		entry.Annotations = map[string]string{image.NameAnnotation: img.Name}
		index.Manifests = append(index.Manifests, entry)
		for _, manifest := range img.Tree.Manifests {
			manifests[blobPath(manifest.Descriptor.Digest)] = manifest.Content
		}
	}
	indexText, err := json.Marshal(index)
	if err != nil {
		return nil, err
	}
	record.Index = NewBlob(index.MediaType, indexText).Digest.String()
	formatText, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	documents := []document{{formatFile, formatText}, {layoutFile, []byte(`{"imageLayoutVersion":"1.0.0"}`)}, {indexFile, indexText}}
	for _, path := range slices.Sorted(maps.Keys(manifests)) {
		documents = append(documents, document{path, manifests[path]})
	}
	return documents, nil
}

func begin(files *tar.Writer, path string, size int64) error {
	return files.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: size})
}

func writeBlob(ctx context.Context, files *tar.Writer, from *image.Reader, blob v1.Descriptor, meter io.Writer) error {
	content, err := from.Open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := begin(files, blobPath(blob.Digest), blob.Size); err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(files, meter), image.Interruptible(ctx, content))
	return err
}
