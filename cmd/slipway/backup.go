package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) backupCommand() *cobra.Command {
	var chosen target
	var to string
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Save a cluster's data, keys and record in one file",
		Long: `Backup writes one private tar.gz with a snapshot of etcd, the cluster's CAs and keys, and its
record. It changes nothing in the cluster, and needs only one master that has the data. What is
in volumes is not part of it, nor is the data of an external etcd.

The snapshot must be sound and hold this cluster, or no file is written. Only an earlier backup of
the same cluster is replaced.

Whoever has the file has every Secret, and can sign in as an administrator.`,
		Example: "  slipway backup\n  slipway backup --cluster demo --to demo.tar.gz",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			name := file.Metadata.Name
			path := cmp.Or(to, name+"-backup-"+time.Now().UTC().Format("20060102T150405Z")+".tar.gz")
			result, err := watch(ctx, a, name, "backup", nil, func(options processor.Options) (*processor.BackupResult, error) {
				return processor.Backup(ctx, file, path, options)
			})
			if err != nil {
				return err
			}
			return show(a, result, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %s (%s). It holds the cluster's keys and Secrets: keep it private, and away from the cluster.\n",
					result.Path, humanize.IBytes(uint64(result.Bytes)))
			})
		}),
	}
	chosen.addFlags(cmd)
	cmd.Flags().StringVar(&to, "to", "", "the backup's `file` (default: NAME-backup-TIME.tar.gz)")
	return cmd
}
