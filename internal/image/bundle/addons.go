package bundle

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/addonimage"
	"github.com/slipway/slipway/internal/image/remote"
)

// addons makes those that the store lacks.
func (g *gatherer) addons(ctx context.Context) (items []Item, _ error) {
	stored, err := g.store.List()
	if err != nil {
		return nil, err
	}
	_, choices := addon.Choose(g.file, stored)
	for _, choice := range choices {
		summary, err := g.addon(ctx, choice)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(g.Archs, func(arch string) bool { return !slices.Contains(summary.Architectures(), arch) }); at >= 0 {
			return nil, fmt.Errorf("%w: image %s has nothing for linux/%s; make it again with `slipway image addon %s`", image.ErrNoPlatform, choice.Image, g.Archs[at], choice.Field)
		}
		items = append(items, Item{Name: choice.Image, Archs: g.Archs})
	}
	return items, nil
}

func (g *gatherer) addon(ctx context.Context, choice addon.Choice) (image.Summary, error) {
	if choice.Stored {
		return g.store.Stat(choice.Image)
	} else if err := choice.CheckMakeable(g.Offline); err != nil {
		return image.Summary{}, fmt.Errorf("%w: %w", image.ErrNotFound, err)
	}
	registries, err := remote.ForClusterfile(g.file)
	if err != nil {
		return image.Summary{}, err
	}
	return addonimage.FromUpstream(ctx, g.store, choice.Addon, registries, addonimage.Options{CacheDir: g.CacheDir, Progress: g.Progress})
}
