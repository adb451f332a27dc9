package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	engineimage "github.com/moby/moby/api/types/image"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
)

// StoredName is the name that a node image has in the image store.
func StoredName(ref string) (string, error) {
	if parsed, err := reference.ParseAnyReference(ref); err == nil {
		if _, named := parsed.(reference.Named); !named {
			return "", fmt.Errorf("the node image %s is named by its ID, which no archive can carry; give it a name with `docker tag`", ref)
		}
	}
	name, err := parseImageName(ref)
	if err != nil {
		return "", err
	}
	return image.NormalizeName(name.tag())
}

// Export makes sure that the engine has ref, and that opts.Store has the same, under StoredName.
func (e *Engine) Export(ctx context.Context, ref string, opts ImageOptions) error {
	name, err := StoredName(ref)
	if err != nil {
		return err
	}
	id, err := e.EnsureImage(ctx, ref, opts)
	if err != nil || e.isStored(ctx, opts.Store, name, id) {
		return err
	}
	opts.step("exporting " + name)
	if err := e.export(ctx, id, name, opts); err != nil {
		return fmt.Errorf("export %s from the container engine: %w", ref, err)
	}
	return nil
}

func (e *Engine) isStored(ctx context.Context, store *image.Store, name, id string) bool {
	r, err := store.NewReader()
	if err != nil {
		return false
	}
	defer r.Close()
	stored, err := r.Image(name, []string{e.Arch()})
	manifest, ok := stored.Tree.Manifest(e.Arch())
	if err != nil || !ok || stored.Summary().Type != image.TypeNode {
		return false
	} else if manifest.Config.Digest.Hex == strings.TrimPrefix(id, "sha256:") {
		return true
	}
	// With Docker's containerd store, the ID is the digest of a manifest or an index, which the store does not keep.
	inEngine, err := e.ImageInspect(ctx, id)
	if err != nil {
		return false
	}
	config, err := r.Open(manifest.Config)
	if err != nil {
		return false
	}
	defer config.Close()
	return describes(config, inEngine.InspectResponse)
}

// describes reports whether an image's configuration has the layers and the settings that the engine shows.
func describes(config io.Reader, shown engineimage.InspectResponse) bool {
	var stored struct {
		Config json.RawMessage
		RootFS v1.RootFS
	}
	// Passing through the engine's own type leaves out what that does not show.
	var same engineimage.InspectResponse
	if json.NewDecoder(config).Decode(&stored) != nil || json.Unmarshal(stored.Config, &same.Config) != nil {
		return false
	}
	ours, _ := json.Marshal(same.Config) // plain data always encodes
	theirs, _ := json.Marshal(shown.Config)
	return bytes.Equal(ours, theirs) &&
		slices.EqualFunc(stored.RootFS.DiffIDs, shown.RootFS.Layers, func(a v1.Hash, b string) bool { return a.String() == b })
}

func (e *Engine) export(ctx context.Context, id, name string, opts ImageOptions) (err error) {
	w, err := opts.Store.NewWriter()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	saved, err := e.ImageSave(ctx, []string{id})
	if err != nil {
		return err
	}
	defer saved.Close()
	images, err := archive.Read(ctx, w, saved)
	if err != nil {
		return err
	}
	_, err = w.CommitNode(ctx, image.Named{Name: name, Tree: images[0].Tree}, e.Arch(), opts.bytes("compressing "+name))
	return err
}

// loadStored loads the image from opts.Store, and reports false if that lacks it for the engine's architecture.
func (e *Engine) loadStored(ctx context.Context, name imageName, opts ImageOptions) (found bool, err error) {
	if opts.Store == nil {
		return false, nil
	}
	r, err := opts.Store.NewReader()
	if err != nil {
		return false, err
	}
	defer r.Close()
	stored, err := r.Image(name.tag(), []string{e.Arch()})
	if errors.Is(err, image.ErrNotFound) || errors.Is(err, image.ErrNoPlatform) && !opts.Offline {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	manifest, _ := stored.Tree.Manifest(e.Arch())
	opts.step("loading " + name.short() + " from the image store")
	return true, e.load(ctx, loadable{tag: name.tag(), manifest: manifest, add: func(out *tar.Writer, path string, blob v1.Descriptor) error {
		content, err := r.Open(blob)
		if err != nil {
			return err
		}
		defer content.Close()
		if err := out.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: blob.Size}); err != nil {
			return err
		}
		_, err = io.Copy(out, content)
		return err
	}}, opts)
}
