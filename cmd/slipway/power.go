package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) startCommand() *cobra.Command {
	return a.powerCommand(processor.Start, "started", &cobra.Command{
		Use:   "start",
		Short: "Start a cluster's stopped containers",
		Long: `Start brings a cluster's containers back at their addresses, and ends when the API answers,
the nodes are Ready and cluster DNS serves. It needs no Clusterfile and no image. SSH hosts are
left alone.`,
		Example: "  slipway start\n  slipway start --cluster demo",
	})
}

func (a *app) stopCommand() *cobra.Command {
	return a.powerCommand(processor.Stop, "stopped", &cobra.Command{
		Use:   "stop",
		Short: "Shut a cluster's containers down, and keep their data",
		Long: `Stop shuts a cluster's containers down, workers first. They keep their data and addresses,
and stay down until start or apply. SSH hosts are left alone. A cluster with autoRemove is
refused, since stopping would destroy it.`,
		Example: "  slipway stop\n  slipway stop --cluster demo",
	})
}

// powerCommand completes a command that leaves the containers in the state named by outcome.
func (a *app) powerCommand(change operation, outcome string, cmd *cobra.Command) *cobra.Command {
	var chosen target
	cmd.Args = cobra.NoArgs
	cmd.RunE = chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
		result, err := watch(ctx, a, file.Metadata.Name, cmd.Name(), a.display(), func(options processor.Options) (*processor.Result, error) {
			return change(ctx, file, options)
		})
		if err != nil {
			return err
		}
		return show(a, result, func(w io.Writer) {
			writeNodes(w, result.Nodes)
			verb := "are"
			if !result.Changed {
				verb = "were already"
			}
			fmt.Fprintf(w, "\nThe containers of cluster %s %s %s.\n", result.Name, verb, outcome)
		})
	})
	chosen.addFlags(cmd)
	a.addTraceFlag(cmd)
	return cmd
}
