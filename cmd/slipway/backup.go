package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) backupCommand() *cobra.Command {
	var chosen target
	var to string
	var options processor.Options
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Save a cluster's data, volumes and keys in one file",
		Long: `Backup writes one private tar.gz with a snapshot of etcd, the cluster's CAs and keys, its record,
and the volumes of the default StorageClass. Each volume is copied as it is at one instant, for which
its pods are paused briefly. Volumes of other storage are not part of it, nor is an external etcd.

The snapshot must be sound and hold this cluster, or no file is written. Only an earlier backup of
the same cluster is replaced. It exits with 1 if a node that has volumes cannot be reached.

Whoever can open the file has every Secret, and can sign in as an administrator. With
backup.recipients in the Clusterfile, or a passphrase, it is encrypted with age.`,
		Example: "  slipway backup\n  slipway backup --cluster demo --to demo.tar.gz\n  slipway backup --passphrase-file phrase.txt --no-volumes",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			result, err := watch(ctx, a, file.Metadata.Name, "backup", a.display(), func(watched processor.Options) (*processor.BackupResult, error) {
				options.Events, options.Prompt = watched.Events, watched.Prompt
				return processor.Backup(ctx, file, to, options)
			})
			if err != nil {
				return err
			}
			return show(a, result, func(w io.Writer) { writeBackup(w, result) })
		}),
	}
	chosen.addFlags(cmd)
	cmd.Flags().StringVar(&to, "to", "", "the backup's `file` (default: NAME-backup-TIME.tar.gz, and .age if it is encrypted)")
	cmd.Flags().BoolVar(&options.NoVolumes, "no-volumes", false, "leave the volumes out")
	cmd.Flags().StringVar(&options.PassphraseFile, "passphrase-file", "", "encrypt with the passphrase in this `file`, whatever the Clusterfile says")
	cmd.AddCommand(a.backupListCommand())
	a.addTraceFlag(cmd)
	return cmd
}

func writeBackup(w io.Writer, result *processor.BackupResult) {
	for _, volume := range result.Volumes {
		fmt.Fprintln(w, "Included: "+volumeName(volume))
	}
	for _, volume := range result.NotIncluded {
		fmt.Fprintln(w, "Not included: "+volumeName(volume))
	}
	advice := "It holds the cluster's keys and Secrets: keep it private, and away from the cluster."
	if result.Encrypted {
		advice = "It is encrypted: keep it, and what opens it, away from the cluster."
	}
	fmt.Fprintf(w, "Wrote %s (%s). %s\n", result.Path, humanize.IBytes(uint64(result.Bytes)), advice)
}

func (a *app) backupListCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the snapshots that the masters have taken",
		Long: `List shows the snapshots of etcd that each master takes on the schedule of spec.backup, the
newest first. It works with the API down. "restore --snapshot" takes one.`,
		Example: "  slipway backup list --cluster demo",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			snapshots, err := processor.Snapshots(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			return show(a, snapshots, func(w io.Writer) {
				fmt.Fprintln(w, "SNAPSHOT\tNODE\tTAKEN (UTC)\tSIZE")
				for _, each := range snapshots {
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", each.Name, each.Node, each.Time.Format("2006-01-02 15:04"), humanize.IBytes(uint64(each.Bytes)))
				}
			})
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}
