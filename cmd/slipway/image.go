package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/home"
	"github.com/slipway/slipway/internal/image"
)

func (a *app) imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "image",
		Short:   "Make and manage cluster images",
		Example: "  slipway image ls",
		// Without these, cobra answers a mistyped verb with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.imageBaseCommand(), a.imageBuildCommand(), a.imageListCommand(), a.imageInspectCommand(), a.imageRemoveCommand())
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
		case errors.Is(err, image.ErrNotFound):
			return refused(err)
		}
		return err
	}
}

func writeImages(w io.Writer, images ...image.Summary) {
	const shortDigest = len("sha256:") + 12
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

func (a *app) imageInspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "inspect IMAGE",
		Short:   "Show what an image holds",
		Example: "  slipway image inspect kubernetes:v1.34.3",
		Args:    cobra.ExactArgs(1),
		RunE: withStore(func(_ *cobra.Command, store *image.Store, args []string) error {
			details, err := store.Inspect(args[0])
			if err != nil {
				return err
			}
			return show(a, details, func(w io.Writer) {
				writeImages(w, details.Summary)
				fmt.Fprintln(w, "\nCOMPONENT\tVERSION")
				for _, component := range details.Components {
					fmt.Fprintf(w, "%s\t%s\n", component.Name, component.Version)
				}
				fmt.Fprintln(w, "\nFILE\tMODE\tSIZE")
				for _, file := range details.Files {
					fmt.Fprintf(w, "%s\t%04o\t%s\n", file.Path, file.Mode.Perm(), humanize.IBytes(uint64(file.Size)))
				}
			})
		}),
	}
}

func (a *app) imageRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm IMAGE...",
		Aliases: []string{"remove"},
		Short:   "Remove images from the store",
		Example: "  slipway image rm kubernetes:v1.33.4",
		Args:    cobra.MinimumNArgs(1),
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
