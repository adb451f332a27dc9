package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/addonimage"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/operator/home"
)

func (a *app) imageAddonCommand() *cobra.Command {
	var from string
	var fields []string
	for _, each := range addon.All() {
		fields = append(fields, each.Field)
	}
	cmd := &cobra.Command{
		Use:   "addon [NAME...]",
		Short: "Make the add-ons from upstream, or from a folder of programs",
		Long: `Addon makes the images that spec.addons needs, and puts them in the store. A NAME is ingress,
loadBalancer or metrics; without one it makes all three. It downloads the versions that this
Slipway pins, or reads the folder that --from names. docs/addons.md describes both.

"slipway apply" and "slipway image save -f" make an image themselves if the store has none.`,
		Example: `  slipway image addon
  slipway image addon ingress --from ./addon-parts`,
		ValidArgs: fields,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, names []string) error {
			if at := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(fields, name) }); at >= 0 {
				return invalid(fmt.Errorf("there is no add-on %q: the names are %s", names[at], strings.Join(fields, ", ")))
			}
			registries, err := remote.New(remote.Options{})
			if err != nil {
				return err
			}
			made, err := track(a, "Addon", func(work tracker) (made []image.Summary, err error) {
				opts := addonimage.Options{CacheDir: home.Find("").Cache(), Progress: work.bytes}
				for _, each := range addon.All() {
					var summary image.Summary
					switch {
					case len(names) > 0 && !slices.Contains(names, each.Field):
						continue
					case cmd.Flags().Changed("from"):
						summary, err = addonimage.FromDir(cmd.Context(), store, each, from, opts)
					default:
						summary, err = addonimage.FromUpstream(cmd.Context(), store, each, registries, opts)
					}
					if err != nil && len(made) == 0 && cmd.Context().Err() == nil {
						return nil, refused(err) // the store takes an image whole or not at all
					} else if err != nil {
						return nil, err
					}
					made = append(made, summary)
				}
				return made, nil
			})
			if err != nil {
				return err
			}
			return show(a, made, func(w io.Writer) { writeImages(w, made...) })
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "a `folder` of programs to use instead of downloads")
	return cmd
}
