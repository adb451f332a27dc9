package main

import (
	"context"
	"fmt"
	"io"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) historyCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show who has changed a cluster, when and how",
		Long: `History lists the Slipway commands that have changed the cluster, the oldest first, from every
operator's machine. What people do with kubectl is in the audit log.`,
		Example: "  slipway history\n  slipway history --cluster demo -o json",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			history, err := processor.History(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			return show(a, history, func(w io.Writer) {
				for _, entry := range history {
					fmt.Fprintln(w, ansi.Strip(fmt.Sprintf("%s  %s  %s: %s", entry.Time.UTC().Format("2006-01-02 15:04:05 MST"), entry.Operator, entry.Command, entry.Outcome)))
					for _, detail := range entry.Details {
						fmt.Fprintln(w, "    "+ansi.Strip(detail))
					}
				}
			})
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}
