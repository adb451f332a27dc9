package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/bundle"
	"github.com/slipway/slipway/internal/operator/home"
)

func (a *app) imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "image",
		Short:   "Make and manage cluster images",
		Example: "  slipway image ls",
	}
	cmd.AddCommand(a.imageBaseCommand(), a.imageAddonCommand(), a.imageBuildCommand(), a.imageListCommand(), a.imageInspectCommand(), a.imageRemoveCommand(),
		a.imagePruneCommand(), a.imageSBOMCommand(), a.imageSaveCommand(), a.imageLoadCommand(), a.imagePushCommand(), a.imagePullCommand())
	return cmd
}

// withStore runs a command on the user's image store.
func withStore(run func(cmd *cobra.Command, store *image.Store, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		store, err := image.Open(home.Find("").Images())
		if err != nil {
			return refused(err)
		}
		switch err = run(cmd, store, args); {
		case errors.Is(err, image.ErrInvalidName):
			return invalid(err)
		case errors.Is(err, image.ErrNotFound), errors.Is(err, image.ErrNoPlatform):
			return refused(err)
		}
		return err
	}
}

const shortDigest = len("sha256:") + 12

func writeContainerImages(w io.Writer, heading string, images []bundle.ContainerImage) {
	if len(images) > 0 {
		fmt.Fprintf(w, "\n%s\tDIGEST\n", heading)
	}
	for _, each := range images {
		fmt.Fprintf(w, "%s\t%.*s\n", each.Name, shortDigest, each.Digest)
	}
}

func writeImages(w io.Writer, images ...image.Summary) {
	fmt.Fprintln(w, "NAME\tTYPE\tPLATFORMS\tSIZE\tDIGEST")
	for _, each := range images {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%.*s\n",
			each.Name, each.Type, strings.Join(each.Platforms, ","), humanize.IBytes(uint64(each.Size)), shortDigest, each.Digest)
	}
}

func (a *app) imageListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the images in the store",
		Example: "  slipway image ls",
		Args:    cobra.NoArgs,
		RunE: withStore(func(_ *cobra.Command, store *image.Store, _ []string) error {
			images, err := store.List()
			if err != nil {
				return err
			}
			return show(a, append([]image.Summary{}, images...), func(w io.Writer) { writeImages(w, images...) })
		}),
	}
}

func (a *app) imageRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm IMAGE...",
		Aliases:           []string{"remove"},
		Short:             "Remove images from the store",
		Example:           "  slipway image rm kubernetes:v1.33.4",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: storedImages().one,
		RunE: withStore(func(_ *cobra.Command, store *image.Store, names []string) error {
			// One wrong name removes nothing.
			var images []image.Summary
			for _, name := range names {
				summary, err := store.Stat(name)
				if err != nil {
					return err
				}
				images = append(images, summary)
			}
			for _, name := range names {
				if err := store.Remove(name); err != nil && !errors.Is(err, image.ErrNotFound) {
					return err
				}
			}
			return show(a, images, func(w io.Writer) {
				for _, each := range images {
					fmt.Fprintf(w, "Removed %s.\n", each.Name)
				}
			})
		}),
	}
}
