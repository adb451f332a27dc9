package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/operator/home"
)

// pruned is the result of image prune.
type pruned struct {
	image.Unneeded
	DryRun bool `json:"dryRun"`
}

type pruneRequest struct{ all, yes, dryRun bool }

func (a *app) imagePruneCommand() *cobra.Command {
	var request pruneRequest
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove the images that no cluster needs any more",
		Long: `Prune lists the images that a cluster has used and that none needs any more, asks, and removes
them. A cluster needs its current images, and the versions that "slipway app rollback" returns to.

An image that you have loaded, pulled or built and not applied stays, unless you pass --all.`,
		Example: "  slipway image prune\n  slipway image prune --all --dry-run",
		Args:    cobra.NoArgs,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, _ []string) error {
			return a.prune(cmd.Context(), store, request)
		}),
	}
	cmd.Flags().BoolVar(&request.all, "all", false, "remove every image that no cluster is known to need, used or not")
	cmd.Flags().BoolVarP(&request.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&request.dryRun, "dry-run", false, "list the images, and remove none")
	return cmd
}

func (a *app) prune(ctx context.Context, store *image.Store, request pruneRequest) error {
	unneeded, err := store.Unneeded(request.all)
	if err != nil {
		return err
	}
	result := pruned{Unneeded: unneeded, DryRun: request.dryRun}
	if len(result.Images) == 0 {
		return show(a, result, result.write)
	}
	unknown := slices.DeleteFunc(home.Find("").Clusters(), func(name string) bool { return slices.Contains(unneeded.Clusters, name) })
	if len(unknown) > 0 {
		doubt := "the store does not know which images these clusters need until each has had an apply: " + strings.Join(unknown, ", ")
		if !request.all && !request.dryRun {
			return refused(fmt.Errorf("%s; apply them, or see the images with --dry-run and remove them with `slipway image rm`", doubt))
		}
		a.tell("warning: %s", doubt)
	}
	if request.dryRun {
		return show(a, result, result.write)
	}
	if !request.yes {
		table := tabwriter.NewWriter(a.stderr, 0, 0, 3, ' ', 0)
		writeImages(table, result.Images...)
		if err := table.Flush(); err != nil {
			return err
		}
		if err := a.ask(ctx, request.yes, "Remove these images, and free "+humanize.IBytes(uint64(result.Size))+"?"); err != nil {
			return refused(err)
		}
	}
	if result.Images, err = store.Prune(result.Images); err != nil {
		return err
	}
	return show(a, result, result.write)
}

func (p pruned) write(w io.Writer) {
	if len(p.Images) == 0 {
		fmt.Fprintln(w, "There is no image to remove.")
		return
	}
	writeImages(w, p.Images...)
	verb := "Removed these images, and freed"
	if p.DryRun {
		verb = "Removing these images would free"
	}
	fmt.Fprintf(w, "\n%s %s.\n", verb, humanize.IBytes(uint64(p.Size)))
}
