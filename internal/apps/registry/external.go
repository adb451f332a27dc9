package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

const parallelUploads = 3

// External is the user's own registry, seen from the operator's machine.
type External struct {
	root   string
	client *remote.Client
	puller *ggcr.Puller
	pusher *ggcr.Pusher
}

// NewExternal takes host[:port][/path], and connects to nothing yet.
func NewExternal(ctx context.Context, root string, client *remote.Client) (*External, error) {
	puller, pullErr := ggcr.NewPuller(client.Options(ctx)...)
	pusher, pushErr := ggcr.NewPusher(client.Options(ctx)...)
	return &External{root, client, puller, pusher}, errors.Join(pullErr, pushErr)
}

// digestAt is the zero digest for what the registry lacks.
func (e *External) digestAt(ctx context.Context, ref name.Reference) (v1.Hash, error) {
	found, err := e.puller.Head(ctx, ref)
	if download.StatusOf(err) == http.StatusNotFound {
		return v1.Hash{}, nil
	} else if err != nil {
		return v1.Hash{}, fmt.Errorf("clusterRegistry.external: %w", e.client.Explain(ref, err))
	}
	return found.Digest, nil
}

// Lacking returns those of the catalog's images that the registry does not serve.
func (e *External) Lacking(ctx context.Context, catalog Catalog) (lacking Catalog, err error) {
	filter := func(images []embedded.Image, atHand bool) []embedded.Image {
		return slices.DeleteFunc(slices.Clone(images), func(img embedded.Image) (held bool) {
			if err == nil {
				held, err = e.holds(ctx, img, atHand)
			}
			return held
		})
	}
	lacking = Catalog{AtHand: filter(catalog.AtHand, true), Elsewhere: filter(catalog.Elsewhere, false)}
	return lacking, err
}

func (e *External) holds(ctx context.Context, img embedded.Image, atHand bool) (bool, error) {
	ref, err := e.client.Reference(e.root + "/" + location(img))
	if err != nil {
		return false, err
	}
	digest, err := e.digestAt(ctx, ref)
	if err != nil || digest == (v1.Hash{}) || !atHand {
		return digest != (v1.Hash{}), err
	}
	if digest != img.Digest() {
		trimmed, err := trimmedRoot(img)
		return digest == trimmed.Digest, err
	}
	// A lenient registry may have taken the index when fewer architectures were needed.
	for _, manifest := range img.Manifests[1:] {
		if digest, err := e.digestAt(ctx, ref.Context().Digest(manifest.Digest.String())); err != nil || digest != manifest.Digest {
			return false, err
		}
	}
	return true, nil
}

// trimmedRoot is the image's index less the manifests that are absent.
func trimmedRoot(img embedded.Image) (embedded.Blob, error) {
	root, pool := img.Manifests[0], poolOf(img)
	index, err := embedded.Decode[v1.IndexManifest](root)
	present := slices.DeleteFunc(slices.Clone(index.Manifests), func(m v1.Descriptor) bool { return pool[m.Digest].Open == nil })
	if err != nil || len(present) == len(index.Manifests) {
		return root, err
	}
	return newIndex(root.MediaType, present)
}

// Push sends the blobs that the registry lacks, and sets the tag last.
func (e *External) Push(ctx context.Context, img embedded.Image, progress install.Progress) error {
	ref, err := e.client.Reference(e.root + "/" + location(img))
	if err != nil {
		return err
	}
	switch err := e.push(ctx, ref, img, progress); {
	case download.StatusOf(err) == http.StatusNotFound:
		return fmt.Errorf("push %s: the registry has no such project: create it there first: %w", ref, err)
	case err != nil:
		return fmt.Errorf("push %s: %w", ref, e.client.Explain(ref, err))
	}
	return nil
}

func (e *External) push(ctx context.Context, ref name.Reference, img embedded.Image, progress install.Progress) error {
	if err := e.upload(ctx, ref.Context(), img, progress); err != nil {
		return err
	}
	for _, manifest := range slices.Backward(img.Manifests[1:]) {
		if err := e.pusher.Put(ctx, ref.Context().Digest(manifest.Digest.String()), outgoing{manifest}); err != nil {
			return err
		}
	}
	trimmed, err := trimmedRoot(img)
	if err != nil {
		return err
	}
	// Only the whole index keeps the image's digest, but most registries refuse one with gaps.
	err = e.pusher.Put(ctx, ref, outgoing{img.Manifests[0]})
	switch status := download.StatusOf(err); {
	case trimmed.Digest == img.Digest() || status == 0 || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return err
	case img.Tag == "":
		return errors.New("the registry refuses an index without all its platforms, and the digest depends on them: " +
			"name the image by a tag, or by the digest of one platform")
	}
	return e.pusher.Put(ctx, ref, outgoing{trimmed})
}

func (e *External) upload(ctx context.Context, to name.Repository, img embedded.Image, progress install.Progress) error {
	files := make([]infradriver.File, len(img.Blobs))
	for i, blob := range img.Blobs {
		files[i] = infradriver.File{Size: blob.Size, Open: blob.Open}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for i, file := range install.Metered(img.Name(), files, progress) {
		group.Go(func() error {
			blob := img.Blobs[i]
			blob.Open = file.Open
			layer, err := partial.CompressedToLayer(outgoing{blob})
			if err != nil {
				return err
			}
			return e.pusher.Upload(ctx, to, layer)
		})
	}
	return group.Wait()
}

// outgoing is a blob or a manifest as the registry library takes it.
type outgoing struct{ blob embedded.Blob }

func (o outgoing) Digest() (v1.Hash, error)            { return o.blob.Digest, nil }
func (o outgoing) Size() (int64, error)                { return o.blob.Size, nil }
func (o outgoing) MediaType() (types.MediaType, error) { return o.blob.MediaType, nil }
func (o outgoing) Compressed() (io.ReadCloser, error)  { return o.blob.Open() }
func (o outgoing) RawManifest() ([]byte, error)        { return o.blob.ReadAll() }
