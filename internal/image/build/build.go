// Package build makes a cluster image from a Kubefile, with the container images that it needs.
//
// The digest depends only on the paths and content of the files, their right to execute, and what
// the names of images lead to.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build/kubefile"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/internal/image/remote"
)

// Options describes a build.
type Options struct {
	Name string
	// Aliases are further names for the image.
	Aliases []string
	// KubeVersion is the one that charts are rendered for. The default is that of the default base.
	KubeVersion string
	// Context is the folder that COPY reads.
	Context string
	// Kubefile is a path. The default is the first of the usual names in Context.
	Kubefile string
	// Architectures holds amd64, arm64 or both. The default is this machine's.
	Architectures []string
	// Args has values for ARG instructions.
	Args       map[string]string
	Registries *remote.Client
	// Pins has the digest to fetch for a container image, by its full name with a tag.
	Pins map[string]string
	// CacheDir keeps downloads for the next build.
	CacheDir string
	// Progress and Warn may be nil. Calls to them do not overlap.
	Progress func(step string, done, total int64)
	Warn     func(message string)
}

// Result describes the image that was built.
type Result struct {
	image.Summary
	Aliases []string `json:"aliases,omitempty"`
	// Images are the container images inside, inherited ones included, in order of name.
	Images   []Embedded `json:"images"`
	Warnings []string   `json:"warnings"`
}

// Embedded is a container image inside a cluster image.
type Embedded struct {
	Name      string   `json:"name"`
	Digest    string   `json:"digest"`
	Platforms []string `json:"platforms"`
}

// InputError is a fault in the options, the Kubefile or the context.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

type builder struct {
	Options
	store    *image.Store
	writer   *image.Writer
	folder   *folder
	kubefile *kubefile.File
	warnings []string
}

// Build puts the image in the store whole, or not at all. It writes nothing in the context.
func Build(ctx context.Context, store *image.Store, opts Options) (Result, error) {
	b := &builder{Options: opts, store: store, warnings: []string{}}
	err := b.check()
	if err == nil {
		b.folder, err = openFolder(b.Context)
	}
	if err != nil {
		return Result{}, InputError{err}
	}
	defer b.folder.root.Close()
	if err := b.readKubefile(); err != nil {
		return Result{}, InputError{err}
	}

	var variants []*variant
	for _, arch := range b.Architectures {
		parent, err := b.openParent(ctx, arch)
		if err != nil {
			return Result{}, err
		}
		defer parent.Close()
		v, err := b.plan(ctx, arch, parent)
		if err != nil {
			return Result{}, cmp.Or[error](ctx.Err(), InputError{err})
		}
		variants = append(variants, v)
	}
	if b.writer, err = store.NewWriter(); err != nil {
		return Result{}, err
	}
	defer b.writer.Close()
	if err := b.embed(ctx, variants); err != nil {
		return Result{}, err
	}
	images, err := b.listEmbedded(variants)
	if err != nil {
		return Result{}, InputError{err}
	}
	summary, err := b.commit(ctx, variants)
	return Result{Summary: summary, Aliases: b.Aliases, Images: images, Warnings: b.warnings}, err
}

func (b *builder) check() (err error) {
	if b.Architectures = slices.Compact(slices.Sorted(slices.Values(b.Architectures))); len(b.Architectures) == 0 {
		b.Architectures = []string{runtime.GOARCH}
	}
	for _, arch := range b.Architectures {
		if arch != "amd64" && arch != "arm64" {
			return fmt.Errorf("no image can be built for %q: use linux/amd64 or linux/arm64", arch)
		}
	}
	if b.KubeVersion != "" {
		if err := scan.CheckKubeVersion(b.KubeVersion); err != nil {
			return err
		}
	}
	var names []string
	for _, name := range append([]string{b.Name}, b.Aliases...) {
		if name, err = image.NormalizeName(name); err != nil {
			return err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	b.Name, b.Aliases = names[0], names[1:]
	return nil
}

func (b *builder) readKubefile() error {
	if b.Kubefile == "" {
		return b.readDefaultKubefile()
	}
	data, err := image.ReadUpTo(func() (io.ReadCloser, error) { return os.Open(b.Kubefile) }, kubefile.MaxSize+1)
	if err == nil {
		b.kubefile, err = kubefile.Parse(filepath.Clean(b.Kubefile), data)
	}
	return err
}

func (b *builder) readDefaultKubefile() error {
	names := []string{"Kubefile", "Sealfile", "Dockerfile", "Containerfile"}
	for _, name := range names {
		if _, err := b.folder.root.Lstat(name); err != nil {
			continue
		}
		content, err := b.folder.text(name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		b.kubefile, err = kubefile.Parse(name, []byte(content))
		return err
	}
	return fmt.Errorf("%s has none of %s: write one, or name it with -f", b.folder.dir, strings.Join(names, ", "))
}

// warn says each thing once, however many architectures it holds for.
func (b *builder) warn(messages ...string) {
	for _, message := range messages {
		if slices.Contains(b.warnings, message) {
			continue
		}
		if b.warnings = append(b.warnings, message); b.Warn != nil {
			b.Warn(message)
		}
	}
}

func joinLines(lines []string) error { return errors.New(strings.Join(lines, "\n")) }
