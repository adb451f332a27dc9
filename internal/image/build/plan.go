package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/image/build/kubefile"
	"github.com/slipway/slipway/internal/image/build/scan"
)

// variant is the image for one architecture.
type variant struct {
	arch string
	// parent has no name for FROM scratch.
	parent *image.Payload
	config v1.Config
	tree   *tree
	// wanted are the container images to fetch.
	wanted []scan.Found
}

func (b *builder) target(arch string) kubefile.Target {
	return kubefile.Target{Arch: arch, Args: b.Args}
}

// openParent pulls only a name that the store lacks, so it never replaces one that was built here.
func (b *builder) openParent(ctx context.Context, arch string) (*image.Payload, error) {
	from, err := b.kubefile.From(b.target(arch))
	if err != nil {
		return nil, InputError{err}
	}
	if from == kubefile.Scratch {
		return &image.Payload{}, nil
	}
	name, digest, pinned := strings.Cut(from, "@")
	stored, err := b.store.Stat(name)
	version, isBase := base.UpstreamVersion(name)
	switch missing := errors.Is(err, image.ErrNotFound); {
	case missing && isBase:
		err = fmt.Errorf("%w: make it with `slipway image base %s`", image.ErrNotFound, version)
	case missing:
		// Fetching all architectures keeps the digest of the index, which FROM may name.
		var archs []string
		if !pinned {
			archs = b.architecturesFrom(from)
		}
		_, err = b.Registries.Pull(ctx, b.store, from, archs, b.Progress)
	case err == nil && pinned && stored.Digest != digest:
		err = fmt.Errorf("the store has %s with the digest %s: remove that with `slipway image rm`, or leave the digest out", name, stored.Digest)
	}
	var parent *image.Payload
	if err == nil {
		parent, err = b.store.Payload(ctx, name, arch, image.StepProgress(b.Progress, "unpacking "+name))
	}
	if err != nil {
		return nil, fmt.Errorf("FROM %s: %w", from, err)
	}
	return parent, nil
}

func (b *builder) architecturesFrom(parent string) []string {
	return slices.DeleteFunc(slices.Clone(b.Architectures), func(arch string) bool {
		from, err := b.kubefile.From(b.target(arch))
		return err != nil || from != parent
	})
}

// plan does all that needs no network.
func (b *builder) plan(ctx context.Context, arch string, parent *image.Payload) (*variant, error) {
	stage, err := b.kubefile.Evaluate(b.target(arch), kubefile.Runtime{Env: parent.Env, Entrypoint: parent.Entrypoint, Cmd: parent.Cmd})
	if err != nil {
		return nil, err
	}
	b.warn(stage.Warnings...)
	v := &variant{arch: arch, parent: parent, tree: newTree(parent.Files), config: v1.Config{Env: stage.Env, Entrypoint: stage.Entrypoint, Cmd: stage.Cmd}}
	if v.config.Labels, err = mergeLabels(parent.Labels, stage.Labels); err != nil {
		return nil, err
	}
	var problems []error
	for _, step := range stage.Copies {
		if err := v.tree.copy(b.folder, step); err != nil {
			problems = append(problems, fmt.Errorf("%s: COPY: %w", step.Place, err))
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	v.wanted, err = b.wanted(ctx, v)
	return v, err
}

// wanted returns the container images that a variant needs and does not inherit.
func (b *builder) wanted(ctx context.Context, v *variant) ([]scan.Found, error) {
	content, err := b.folder.text(scan.IgnoreFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", scan.IgnoreFile, err)
	}
	ignored, err := scan.ParseIgnored(content)
	if err != nil {
		return nil, err
	}
	carried, err := embedded.Read(v.parent)
	if err != nil {
		return nil, err
	}
	own, err := b.searchable(v.tree)
	if err != nil {
		return nil, err
	}
	result := b.searchChanges(ctx, v, own)
	if b.warn(result.Warnings...); len(result.Problems) > 0 {
		return nil, joinLines(result.Problems)
	}
	archived, err := b.archived()
	if err != nil {
		return nil, err
	}
	needsNoFetch := func(found scan.Found) bool {
		return slices.ContainsFunc(archived, isNamed(found.Name)) ||
			slices.ContainsFunc(carried, func(img embedded.Image) bool { return img.Name() == found.Name })
	}
	fetched := slices.DeleteFunc(append(result.Images, result.Mentions...), needsNoFetch)
	return slices.DeleteFunc(append(archived, fetched...), ignored.Has), nil
}

func (b *builder) archived() ([]scan.Found, error) {
	content, err := b.folder.text(scan.ArchivesList)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", scan.ArchivesList, err)
	}
	return scan.ParseArchives(content)
}

// searchable has the context's folders, as sealos searches those whether or not they are copied,
// and over them all that COPY has added.
func (b *builder) searchable(t *tree) (scan.Files, error) {
	files := scan.Files{}
	for _, dir := range []string{scan.ManifestsDir, scan.ChartsDir, scan.ListsDir} {
		from := b.folder
		if dir == scan.ListsDir {
			// The lists are for the build, so keeping them out of the image must not hide them.
			from = from.whole()
		}
		found, err := from.find(dir)
		if err != nil {
			return nil, err
		}
		for _, f := range found.files {
			files[f.path] = scan.File{Size: f.size, Open: f.open}
		}
	}
	for _, f := range t.added {
		files[f.path] = scan.File{Size: f.size, Open: f.open}
	}
	return files, nil
}

// searchChanges searches inherited files too, since a new ENV or values file can change what they
// name. What they named before was settled when the parent was built.
func (b *builder) searchChanges(ctx context.Context, v *variant, own scan.Files) scan.Result {
	opts := scan.Options{Env: v.config.Env, KubeVersion: b.KubeVersion, Commands: slices.Concat(v.config.Entrypoint, v.config.Cmd)}
	ownResult := scan.Search(ctx, own, opts)
	if len(v.parent.Files) == 0 {
		return ownResult
	}
	files := scan.Files{}
	for _, f := range v.parent.Files {
		files[f.Path] = scan.File{Size: f.Size, Open: f.Open}
	}
	before := scan.Search(ctx, files, scan.Options{Env: v.parent.Env, Commands: slices.Concat(v.parent.Entrypoint, v.parent.Cmd)})
	maps.Copy(files, own)
	after := scan.Search(ctx, files, opts)

	after.Images = slices.DeleteFunc(after.Images, func(found scan.Found) bool {
		return slices.ContainsFunc(before.Images, isNamed(found.Name)) && !slices.ContainsFunc(ownResult.Images, isNamed(found.Name))
	})
	after.Mentions = slices.DeleteFunc(after.Mentions, func(found scan.Found) bool { return slices.Contains(before.Mentions, found) })
	after.Warnings = slices.DeleteFunc(after.Warnings, func(text string) bool { return slices.Contains(before.Warnings, text) })
	after.Problems = slices.DeleteFunc(after.Problems, func(text string) bool { return slices.Contains(before.Problems, text) })
	return after
}

func isNamed(name string) func(scan.Found) bool {
	return func(found scan.Found) bool { return found.Name == name }
}
