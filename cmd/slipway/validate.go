package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func (a *app) validateCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "validate -f Clusterfile",
		Short: "Check a Clusterfile, offline",
		Long: `Validate reports every mistake in a Clusterfile. It opens no connection, key or image.
With -o json it prints the cluster with ranges expanded and defaults applied.`,
		Example: "  slipway validate -f Clusterfile\n  slipway validate -f Clusterfile -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			file, err := chosen.load(a)
			if err != nil {
				return err
			}
			return show(a, file.Summary(), func(w io.Writer) {
				hosts, masters := file.Hosts(), 0
				for _, host := range hosts {
					if host.IsMaster() {
						masters++
					}
				}
				fmt.Fprintf(w, "Cluster %s is valid. Nodes: %d, of which masters: %d.\n", file.Metadata.Name, len(hosts), masters)
			})
		},
	}
	chosen.addFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("file"))
	return cmd
}
