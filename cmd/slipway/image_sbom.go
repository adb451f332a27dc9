package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/image/sbom"
)

func (a *app) imageSBOMCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sbom {IMAGE | FILE}",
		Short: "List what an image or an archive holds, as CycloneDX",
		Long: `Sbom prints a CycloneDX document in JSON, with versions and digests. It needs no network.
An archive is read and not loaded. One that was saved with --since needs its predecessor in the store.`,
		Example:           "  slipway image sbom example/shop:1.0 >shop.cdx.json\n  slipway image sbom demo.tar",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: storedImages().first,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) (err error) {
			w, err := store.NewWriter()
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, w.Close()) }()
			images, err := imageOrArchive(cmd.Context(), w, args[0])
			if err != nil {
				return err
			}
			document, err := sbom.Of(cmd.Context(), w, images)
			if err != nil {
				return err
			}
			// Scanners are slow to take up newer versions.
			return cdx.NewBOMEncoder(a.stdout, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(document, cdx.SpecVersion1_6)
		}),
	}
}

func imageOrArchive(ctx context.Context, w *image.Writer, name string) ([]image.Named, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		file, err := os.Open(name)
		if err != nil {
			return nil, invalid(err)
		}
		defer file.Close()
		images, err := archive.Read(ctx, w, file)
		if err != nil && ctx.Err() == nil {
			err = refused(fmt.Errorf("%s cannot be read: %w", name, err))
		}
		return images, err
	}
	img, err := w.Image(name, nil)
	if errors.Is(err, image.ErrNotFound) || errors.Is(err, image.ErrInvalidName) {
		return nil, fmt.Errorf("%w: %s is neither a file nor in the store", image.ErrNotFound, name)
	}
	return []image.Named{img}, err
}
