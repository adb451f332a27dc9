package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) resetCommand() *cobra.Command {
	var chosen target
	var yes bool
	var options processor.Options
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Remove a whole cluster",
		Long: `Reset shows the cluster's nodes and volumes, asks, and removes what Slipway made: the containers, all
that it put on SSH hosts, the cluster's data, and its context in your kubeconfig. A cluster that
is not there is no error. With --yes, the cluster must be named.

An SSH host keeps the data of volumes with reclaimPolicy Retain, and of all volumes if the API is down.`,
		Example: "  slipway reset\n  slipway reset --cluster demo --yes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if yes && !chosen.named() {
				return invalid(errors.New("with --yes, name the cluster: --cluster NAME or -f Clusterfile"))
			}
			result, err := a.reset(cmd.Context(), chosen, yes, options)
			if err != nil {
				return err
			}
			return show(a, result, func(w io.Writer) {
				switch {
				case len(result.Nodes) == 0 && options.Forget && result.Changed:
					fmt.Fprintf(w, "Cluster %s is forgotten.\n", result.Name)
				case len(result.Nodes) == 0:
					fmt.Fprintln(w, strings.TrimSpace("There is no cluster "+result.Name)+"; nothing to remove.")
					a.explainNotFound()
				default:
					fmt.Fprintf(w, "Cluster %s is removed.\n", result.Name)
					writeKeptVolumes(w, result.Nodes)
				}
			})
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.DeleteVolumes, "delete-volumes", false, "also delete the volumes that would stay on SSH hosts")
	cmd.Flags().BoolVar(&options.Forget, "forget", false, "give up the hosts that cannot be reached, and forget the cluster all the same")
	cmd.Flags().BoolVar(&options.SkipHooks, "skip-hooks", false, "run none of the cluster's hooks")
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "a `file` to take the cluster's context out of (default: your own)")
	a.addTraceFlag(cmd)
	return cmd
}

func (a *app) reset(ctx context.Context, chosen target, yes bool, options processor.Options) (*processor.Result, error) {
	file, err := chosen.find(ctx, a)
	if isNoCluster(err) {
		return &processor.Result{Nodes: []processor.Node{}}, nil
	} else if err != nil {
		return nil, err
	}
	name := file.Metadata.Name
	options.Confirm = func(ctx context.Context, nodes []processor.Node) error {
		return a.confirmRemoval(ctx, name, nodes, yes)
	}
	result, err := watch(ctx, a, name, "reset", nil, func(watched processor.Options) (*processor.Result, error) {
		options.Events, options.Prompt = watched.Events, watched.Prompt
		return processor.Reset(ctx, file, options)
	})
	if err == nil {
		forgetNames(name)
	}
	return result, err
}
