package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) upgradeCommand() *cobra.Command {
	var flags applyFlags
	cmd := &cobra.Command{
		Use:   "upgrade BASE...",
		Short: "Upgrade Kubernetes and containerd from newer base images",
		Long: `Upgrade backs the cluster up, upgrades the masters one at a time, and then drains and upgrades the
workers in batches. Given several bases, it installs them in version order. It stops at
the first node that does not come back healthy, and the same command goes on from there.

The cluster keeps its other settings. Afterwards, name the new base in your Clusterfile.`,
		Example:           "  slipway upgrade kubernetes:v1.37.2\n  slipway upgrade -f Clusterfile --batch 5 kubernetes:v1.36.4 kubernetes:v1.37.2",
		ValidArgsFunction: storedImages(image.TypeBase).one,
		RunE: func(cmd *cobra.Command, bases []string) error {
			if len(bases) == 0 {
				return invalid(errors.New("name the base image to upgrade to, such as " + clusterfile.DefaultImage))
			}
			file, err := flags.find(cmd.Context(), a)
			if err != nil {
				return err
			}
			return a.converge(cmd.Context(), cmd.Name(), file, flags, func(ctx context.Context, file *clusterfile.Clusterfile, options processor.Options) (*processor.Result, error) {
				return processor.Upgrade(ctx, file, bases, options)
			})
		},
	}
	flags.addRunFlags(cmd)
	flags.addRemovalFlags(cmd)
	flags.addBatchFlag(cmd)
	a.addTraceFlag(cmd)
	return cmd
}

func (f *applyFlags) addBatchFlag(cmd *cobra.Command) {
	cmd.Flags().UintVar(&f.options.Batch, "batch", 0, "the `number` of workers that are upgraded at once (default: a tenth, and at least one)")
}
