package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// validated is the result of validate.
type validated struct {
	clusterfile.Summary
	Notices []string `json:"notices"`
}

// showNotices prints a file's notices, and returns them as a list that is never nil.
func (a *app) showNotices(file *clusterfile.Clusterfile) []string {
	notices := append([]string{}, file.Notices()...)
	for _, notice := range notices {
		a.tell("notice: %s", notice)
	}
	return notices
}

func (a *app) validateCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "validate -f Clusterfile",
		Short: "Check a Clusterfile, offline",
		Long: `Validate reports every mistake in a Clusterfile. It opens no connection, key or image.
For a file of sealos or sealer it prints a notice for each thing that Slipway does differently.
With -o json it prints the cluster with ranges expanded and defaults applied.`,
		Example: "  slipway validate -f Clusterfile\n  slipway validate -f Clusterfile -o json\n  slipway validate -f Clusterfile --values site.yaml --set workers=3",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			file, err := chosen.load(a)
			if err != nil {
				return err
			}
			return show(a, validated{file.Summary(), a.showNotices(file)}, func(w io.Writer) {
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
