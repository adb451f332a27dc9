package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operator/home"
)

func (a *app) imageBaseCommand() *cobra.Command {
	var (
		from      string
		platforms []string
		opts      base.UpstreamOptions
	)
	cmd := &cobra.Command{
		Use:   "base [VERSION]",
		Short: "Make a base image from upstream, or from a folder of programs",
		Long: `Base makes the image that holds Kubernetes, containerd and the system images, and puts it in
the store as kubernetes:VERSION. It downloads the official releases of VERSION, or reads the
folder that --from names. docs/images.md describes the downloads, the mirrors and the folder.`,
		Example: `  slipway image base v1.37.2
  slipway image base v1.37.2 --platform linux/amd64,linux/arm64
  slipway image base --from ./parts`,
		Args: cobra.MaximumNArgs(1),
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) error {
			switch {
			case len(args) == 0 && from == "":
				return invalid(errors.New(`no VERSION given, and flag "from" not set: write, for example, slipway image base v1.37.2`))
			case len(args) > 0 && from != "":
				return invalid(errors.New("give a VERSION or --from, not both: the folder's versions.yaml names its version"))
			case from != "":
				return a.trackImage("Base", func(work tracker) (image.Summary, error) {
					summary, err := base.FromDir(cmd.Context(), store, from, base.Options{Name: opts.Name, Progress: work.count})
					if err != nil && cmd.Context().Err() == nil {
						err = refused(err) // the store takes an image whole or not at all
					}
					return summary, err
				})
			}
			version := args[0]
			if inName, ok := base.UpstreamVersion(version); ok {
				version = inName
			}
			for _, platform := range platforms {
				opts.Architectures = append(opts.Architectures, architectureOf(platform))
			}
			if err := opts.Check(version); err != nil {
				return invalid(err)
			}
			return a.trackImage("Base", func(work tracker) (image.Summary, error) {
				opts.CacheDir, opts.Progress = home.Find("").Cache(), work.count
				return base.FromUpstream(cmd.Context(), store, version, opts)
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "a `folder` of programs to use instead of downloads")
	flags.StringVarP(&opts.Name, "tag", "t", "", "the image's `name` (default kubernetes:VERSION)")
	flags.StringSliceVar(&platforms, "platform", nil, "a `list` of linux/amd64 and linux/arm64 (default: this machine's architecture)")
	cmd.MarkFlagsMutuallyExclusive("from", "platform")
	for _, mirror := range opts.Mirrors.Settings() {
		purpose := "that replaces " + mirror.Upstream
		if mirror.Upstream == "" {
			purpose = "of a Debian mirror, from which the base gets keepalived"
		}
		flags.StringVar(mirror.Value, mirror.Flag, "", fmt.Sprintf("the `address` %s (default $%s)", purpose, mirror.Variable()))
		cmd.MarkFlagsMutuallyExclusive("from", mirror.Flag)
	}
	return cmd
}

func architectureOf(platform string) string {
	arch := strings.TrimPrefix(strings.TrimSpace(platform), "linux/")
	if arch == "arm64/v8" {
		return "arm64"
	}
	return arch
}
