package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) statusCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show a cluster's nodes",
		Long:    "Status shows a cluster's nodes as they are now. It exits with 1 unless all are Ready.",
		Example: "  slipway status\n  slipway status --cluster demo -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := chosen.find(cmd.Context(), a)
			if err != nil {
				return err
			}
			result, err := processor.Status(cmd.Context(), file, a.quietOptions(cmd.Context()))
			if err != nil {
				return err
			}
			if readyNodes(result) < len(result.Nodes) {
				a.exitCode = int(processor.CodeFailed)
			}
			return show(a, result, func(w io.Writer) {
				fmt.Fprintf(w, "Cluster:\t%s\nEndpoint:\t%s\nKubeconfig:\t%s\n\n", result.Name, cmp.Or(result.Endpoint, "-"), cmp.Or(result.Kubeconfig, "-"))
				writeNodes(w, result.Nodes)
			})
		},
	}
	chosen.addFlags(cmd)
	return cmd
}

func readyNodes(result *processor.Result) int {
	ready := 0
	for _, node := range result.Nodes {
		if node.Ready {
			ready++
		}
	}
	return ready
}
