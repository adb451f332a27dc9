package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) loadImageCommand() *cobra.Command {
	var chosen target
	var archives []string
	cmd := &cobra.Command{
		Use:   "load-image [IMAGE | FILE]...",
		Short: "Put container images on a cluster's nodes",
		Long: `Load-image takes images from Docker or Podman, or from their archives, and puts them on every
node, in place of any with the same tag. Nodes that are added later can pull them.
Running pods keep their image until they are made again.`,
		Example: "  slipway load-image shop:dev\n  slipway load-image --cluster demo --archive images.tar.gz",
		RunE: func(cmd *cobra.Command, args []string) error {
			sources, err := imageSources(args, archives)
			if err != nil {
				return invalid(err)
			}
			return a.loadImage(cmd.Context(), &chosen, sources)
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().StringArrayVar(&archives, "archive", nil, "a Docker or OCI archive `file`, which may be compressed")
	a.addTraceFlag(cmd)
	return cmd
}

// imageSources takes an argument that is an existing file for an archive. A folder is not one: it is
// often named as the image that is built from it.
func imageSources(args, archives []string) (processor.ImageSources, error) {
	sources := processor.ImageSources{Archives: archives}
	for _, arg := range args {
		info, err := os.Stat(arg)
		meantAsFile := !strings.Contains(arg, ":") && slices.ContainsFunc([]string{".tar", ".tgz", ".tar.gz", ".tar.zst"}, func(suffix string) bool {
			return strings.HasSuffix(arg, suffix)
		})
		if (err == nil && !info.IsDir()) || meantAsFile {
			sources.Archives = append(sources.Archives, arg)
		} else {
			sources.Names = append(sources.Names, arg)
		}
	}
	for _, path := range sources.Archives {
		if _, err := os.Stat(path); err != nil {
			return sources, fmt.Errorf("the archive %s: %w", path, errors.Unwrap(err))
		}
	}
	if len(args)+len(archives) == 0 {
		return sources, errors.New("say what to load: an image's name, or --archive FILE")
	}
	return sources, nil
}

func (a *app) loadImage(ctx context.Context, chosen *target, sources processor.ImageSources) error {
	file, err := chosen.find(ctx, a)
	if err != nil {
		return err
	}
	result, err := watch(ctx, a, file.Metadata.Name, "load-image", a.display(), func(options processor.Options) (*processor.LoadResult, error) {
		return processor.LoadImage(ctx, file, sources, options)
	})
	if err != nil {
		return err
	}
	return show(a, result, func(w io.Writer) {
		fmt.Fprintln(w, "IMAGE\tPLATFORMS\tNODES\tDIGEST")
		for _, img := range result.Images {
			fmt.Fprintf(w, "%s\t%s\t%d\t%.*s\n", img.Name, strings.Join(img.Platforms, ","), len(img.Nodes), shortDigest, img.Digest)
		}
		if !result.Changed {
			fmt.Fprintf(w, "\nCluster %s has that already, and nothing changed.\n", result.Name)
		}
	})
}
