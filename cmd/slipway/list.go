package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the clusters",
		Example: "  slipway list\n  slipway list -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			results, err := processor.List(cmd.Context(), a.quietOptions(cmd.Context()))
			if err != nil {
				return err
			}
			return show(a, results, func(w io.Writer) {
				fmt.Fprintln(w, "NAME\tREADY\tENDPOINT")
				for _, result := range results {
					fmt.Fprintf(w, "%s\t%d/%d\t%s\n", result.Name, readyNodes(result), len(result.Nodes), cmp.Or(result.Endpoint, "-"))
				}
			})
		},
	}
}
