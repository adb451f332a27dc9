package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

// Predecessor is an archive that the receiver has loaded, so that an update need not repeat its layers.
type Predecessor struct{ images []sentImage }

// sentImage is an image that came with an earlier archive, or with one that this builds on.
type sentImage struct {
	File   string    `json:"file"`
	Name   string    `json:"name"`
	Digest v1.Hash   `json:"digest"`
	Blobs  []v1.Hash `json:"blobs,omitempty"`
}

// ReadPredecessor reads an archive, which may be an update itself, and stores nothing. Updates
// name it to their receiver as file.
func ReadPredecessor(ctx context.Context, in io.Reader, file string) (*Predecessor, error) {
	var held int64
	contents, err := Scan(ctx, in, func(content io.Reader, _ int64) (Blob, error) {
		digester := image.NewDigester()
		start, err := io.ReadAll(io.TeeReader(io.LimitReader(content, maxListSize), digester))
		if err == nil {
			_, err = io.Copy(digester, content)
		}
		// Only the documents are needed, and they are JSON.
		text := bytes.TrimSpace(start)
		if isJSON := len(text) > 0 && (text[0] == '{' || text[0] == '['); isJSON && held <= maxDocuments && digester.Size() <= maxListSize {
			held += digester.Size()
			return NewBlob("", start), err
		}
		return Blob{Digest: digester.Digest(), Size: digester.Size(), Open: func() (io.ReadCloser, error) {
			return nil, errors.New("a manifest is damaged, or too large")
		}}, err
	})
	if err != nil {
		return nil, err
	}
	images, err := contents.trees(func(v1.Descriptor) bool { return true })
	if err != nil {
		return nil, err
	}
	p := &Predecessor{}
	for _, img := range images {
		sent := sentImage{File: file, Name: img.Name, Digest: img.Tree.Root().Descriptor.Digest}
		for _, blob := range img.Tree.Blobs {
			sent.Blobs = append(sent.Blobs, blob.Digest)
		}
		p.images = append(p.images, sent)
	}
	if contents.record != nil {
		p.images = append(p.images, contents.record.Beside...)
	}
	return p, nil
}

// leaveOut takes from blobs, which are by digest, the layers that the receiver has, and returns the images that
// have them. Configurations stay, so that an update describes its images in full and can be a predecessor in turn.
func (p *Predecessor) leaveOut(blobs map[string]ownedBlob) (needs []sentImage) {
	for _, img := range p.images {
		before := len(blobs)
		for _, digest := range img.Blobs {
			if !blobs[digest.Hex].MediaType.IsConfig() {
				delete(blobs, digest.Hex)
			}
		}
		if img.Blobs = nil; len(blobs) < before {
			needs = append(needs, img)
		}
	}
	return needs
}

// beside returns the images of which an update has no other version. The receiver may prune the rest.
func (p *Predecessor) beside(update []image.Named) []sentImage {
	repository := func(name string) string { return name[:strings.LastIndex(name, ":")+1] }
	return slices.DeleteFunc(slices.Clone(p.images), func(sent sentImage) bool {
		return slices.ContainsFunc(update, func(img image.Named) bool { return repository(img.Name) == repository(sent.Name) })
	})
}

func lacksPredecessor(needs []sentImage) error {
	var images []string
	for _, img := range needs {
		images = append(images, fmt.Sprintf("%q (%.19s) from %q", img.Name, img.Digest, img.File))
	}
	return fmt.Errorf("it is an update, and the store lacks layers that it leaves out; first load %s", strings.Join(images, ", and "))
}
