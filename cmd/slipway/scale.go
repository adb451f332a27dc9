package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) scaleUpCommand() *cobra.Command {
	return a.scaleCommand(processor.ScaleUp, "a `count` of containers, or addresses and ranges", &cobra.Command{
		Use:   "scale-up",
		Short: "Add masters or workers to a cluster",
		Long: `Scale-up adds nodes with the settings that the cluster has now. A Clusterfile is needed only for
logins and secrets, and may be outdated. After a failure, the same command finishes the job.`,
		Example: "  slipway scale-up --nodes 2\n  slipway scale-up -f Clusterfile --masters 192.0.2.11-192.0.2.12",
	})
}

func (a *app) scaleDownCommand() *cobra.Command {
	return a.scaleCommand(processor.ScaleDown, "node `names`, addresses and ranges, or a count of the newest containers", &cobra.Command{
		Use:   "scale-down",
		Short: "Drain masters or workers, and remove them from a cluster",
		Long: `Scale-down shows the nodes, asks, drains them within their pods' disruption budgets, and removes
them. A node that has the only copy of a volume goes only with --delete-volumes. Dead nodes can be
removed too. After a failure, the same command finishes the job.`,
		Example: "  slipway scale-down --nodes 1\n  slipway scale-down --cluster demo --masters 192.0.2.10 --yes",
	})
}

type scaler func(context.Context, *clusterfile.Clusterfile, processor.Scale, processor.Options) (*processor.Result, error)

func (a *app) scaleCommand(scale scaler, usage string, cmd *cobra.Command) *cobra.Command {
	var flags applyFlags
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.masters == "" && flags.nodes == "" {
			return invalid(errors.New("say which nodes: --masters, --nodes or both"))
		}
		file, err := flags.find(cmd.Context(), a)
		if err != nil {
			return err
		}
		return a.converge(cmd.Context(), cmd.Name(), file, flags, func(ctx context.Context, file *clusterfile.Clusterfile, options processor.Options) (*processor.Result, error) {
			return scale(ctx, file, processor.Scale{Masters: flags.masters, Nodes: flags.nodes}, options)
		})
	}
	flags.addRunFlags(cmd)
	cmd.Flags().Var(hostsFlag{&flags.masters}, "masters", "the masters: "+usage)
	cmd.Flags().Var(hostsFlag{&flags.nodes}, "nodes", "the workers: "+usage)
	if cmd.Name() == "scale-down" {
		flags.addRemovalFlags(cmd)
		flags.addDeleteVolumesFlag(cmd)
		completeFlag(cmd, "masters", flags.nodeNames(a, func(node localNode) bool { return node.Master }).list)
		completeFlag(cmd, "nodes", flags.nodeNames(a, func(node localNode) bool { return !node.Master }).list)
	}
	a.addTraceFlag(cmd)
	return cmd
}
