// Package addonimage makes the add-ons' images, from upstream or from a folder of programs. Each is an
// ordinary build of a folder under assets/, to which upstream's CRDs and rights have been added.
package addonimage

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build"
)

//go:embed assets
var assets embed.FS

// Options adjusts how an image is made.
type Options struct {
	// CacheDir keeps downloads.
	CacheDir string
	// Progress, if set, is told the bytes done in each step. Calls do not overlap.
	Progress func(step string, done, total int64)
}

// origin is upstream, or a folder.
type origin interface {
	// module returns the zip file of a source, unchecked.
	module(context.Context, addon.Source) ([]byte, error)
	// programs completes a build with the image's name, its platforms, and the programs' container images.
	programs(addon.Addon, *build.Options) error
}

func assemble(ctx context.Context, store *image.Store, a addon.Addon, from origin, opts Options) (image.Summary, error) {
	dir, err := os.MkdirTemp("", "slipway-addon-")
	if err != nil {
		return image.Summary{}, err
	}
	defer os.RemoveAll(dir)
	own, err := fs.Sub(assets, "assets/"+path.Base(a.Name))
	if err != nil {
		return image.Summary{}, err
	}
	if err := os.CopyFS(dir, own); err != nil {
		return image.Summary{}, err
	}
	order := build.Options{Context: dir, Args: map[string]string{}, CacheDir: opts.CacheDir, Progress: opts.Progress}
	if err := from.programs(a, &order); err != nil {
		return image.Summary{}, err
	}
	for _, source := range a.Sources {
		zipped, err := from.module(ctx, source)
		if err == nil {
			err = extract(source, zipped, dir)
		}
		if err != nil {
			return image.Summary{}, err
		}
	}
	result, err := build.Build(ctx, store, order)
	if err != nil {
		return image.Summary{}, fmt.Errorf("make %s: %w", order.Name, err)
	}
	return result.Summary, nil
}

// argumentFor is the Kubefile's ARG that names a program's container image.
func argumentFor(program addon.Program) string {
	return strings.ToUpper(strings.ReplaceAll(program.Name, "-", "_")) + "_IMAGE"
}

// modulePath is where a module's zip file lies in Go's download cache.
func modulePath(source addon.Source) string { return source.Module + "/@v/" + source.Version + ".zip" }
