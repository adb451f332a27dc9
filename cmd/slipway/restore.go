package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) restoreCommand() *cobra.Command {
	flags := applyFlags{confirm: a.confirmReplacing}
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Bring a cluster back from a backup, on old or new hosts",
		Long: `Restore makes the Clusterfile's hosts the cluster that a backup holds, with its objects and its CA.
Without -f they are the hosts that the cluster had then. If they hold a cluster, it asks first:
all pods stop, and what was stored in the API since the backup is lost. Volumes stay.

If it is interrupted, run it again.`,
		Example: "  slipway restore demo.tar.gz\n  slipway restore demo.tar.gz -f Clusterfile.new",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := a.restoreTarget(cmd.Context(), flags.target, args[0])
			if err != nil {
				return err
			}
			if flags.options.Source, err = flags.source(); err != nil {
				return err
			}
			return a.converge(cmd.Context(), "restore", file, flags, func(ctx context.Context, file *clusterfile.Clusterfile, opts processor.Options) (*processor.Result, error) {
				return processor.Restore(ctx, file, args[0], opts)
			})
		},
	}
	flags.addRunFlags(cmd)
	cmd.Flags().BoolVar(&flags.options.KeepOnFailure, "keep-on-failure", false, "keep new containers if the restore fails before the data is back")
	return cmd
}

func (a *app) restoreTarget(ctx context.Context, chosen target, backup string) (*clusterfile.Clusterfile, error) {
	if chosen.file != "" {
		return chosen.load(a)
	}
	file, err := processor.BackedUpClusterfile(ctx, backup, processor.Options{Events: a.warnings})
	if err != nil {
		return nil, err
	} else if chosen.name != "" && chosen.name != file.Metadata.Name {
		return nil, invalid(fmt.Errorf("%s is a backup of cluster %s, not of %s", backup, file.Metadata.Name, chosen.name))
	}
	return chosen.withLogin(file), nil
}

func (a *app) confirmReplacing(ctx context.Context, name string, nodes []processor.Node, yes bool) error {
	fmt.Fprintf(a.stderr, "These nodes hold cluster %s. Its pods will stop, and the backup will replace all its objects:\n", name)
	for _, node := range nodes {
		fmt.Fprintf(a.stderr, "  %s (%s, %s)\n", node.Name, node.Driver, node.Address)
	}
	if yes {
		return nil
	}
	return a.ask(ctx, "Replace them?")
}
