package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

type restoreFlags struct {
	applyFlags
	snapshot, from string
}

func (a *app) restoreCommand() *cobra.Command {
	var flags restoreFlags
	cmd := &cobra.Command{
		Use:   "restore {BACKUP | --snapshot NAME | --from MASTER}",
		Short: "Bring a cluster back from a backup, a snapshot or one master",
		Long: `Restore makes the Clusterfile's hosts the cluster that a backup holds, with its objects, its CA and
its volumes. Without -f they are the hosts that the cluster had then. If they hold a cluster, it asks
first: all pods stop, and what was stored in the API since the backup is lost. What the volumes hold
now is kept beside them.

With --snapshot, it takes one that "backup list" shows, and leaves the volumes as they are.

With --from, it brings back a cluster that has lost most of its masters, with the latest data of one
that is left. Those out of reach leave the cluster, and pods go on running.

If it is interrupted, run it again.`,
		Example: "  slipway restore demo.tar.gz\n  slipway restore demo.tar.gz.age -f Clusterfile.new --identity key.txt\n" +
			"  slipway restore --snapshot db-1-20270101T120000Z.db\n  slipway restore --from db-1",
		Args: func(_ *cobra.Command, args []string) error {
			if (flags.snapshot+flags.from == "") != (len(args) == 1) || len(args) > 1 {
				return errors.New("say what to restore: one backup file, or --snapshot NAME, or --from MASTER")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.restoreBackup(cmd.Context(), flags.applyFlags, args[0])
			}
			return a.restoreInPlace(cmd.Context(), flags)
		},
	}
	flags.addRunFlags(cmd)
	flags.addNoWaitFlag(cmd)
	addKeyFlags(cmd, &flags.options)
	set := cmd.Flags()
	set.BoolVar(&flags.options.KeepOnFailure, "keep-on-failure", false, "keep new containers if the restore fails before the data is back")
	set.BoolVar(&flags.options.NoVolumes, "no-volumes", false, "leave the volumes as they are")
	set.StringVar(&flags.snapshot, "snapshot", "", "restore the scheduled snapshot of this `name`")
	set.StringVar(&flags.from, "from", "", "go on with the data of this `master`, by its name or address")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "from")
	a.addTraceFlag(cmd)
	return cmd
}

func addKeyFlags(cmd *cobra.Command, options *processor.Options) {
	cmd.Flags().StringArrayVarP(&options.Identities, "identity", "i", nil, "a `file` with the private key, age's or SSH's, that opens an encrypted backup")
	cmd.Flags().StringVar(&options.PassphraseFile, "passphrase-file", "", "a `file` with the passphrase of an encrypted backup")
}

func (a *app) restoreBackup(ctx context.Context, flags applyFlags, backup string) error {
	// The backup is opened for its Clusterfile and again for its data.
	answers, options := map[string]string{}, flags.options
	options.Prompt = remembering(a.prompt(ctx, nil), answers)
	file, err := a.restoreTarget(ctx, flags.target, backup, options)
	if err != nil {
		return err
	}
	if flags.options.Source, err = flags.source(); err != nil {
		return err
	}
	flags.confirm = a.confirmReplacing
	return a.converge(ctx, "restore", file, flags, func(ctx context.Context, file *clusterfile.Clusterfile, opts processor.Options) (*processor.Result, error) {
		opts.Prompt = remembering(opts.Prompt, answers)
		return processor.Restore(ctx, file, backup, opts)
	})
}

func (a *app) restoreInPlace(ctx context.Context, flags restoreFlags) error {
	file, err := flags.find(ctx, a)
	if err != nil {
		return err
	}
	restore, what := processor.RestoreSnapshot, flags.snapshot
	if flags.confirm = a.confirmReplacing; flags.from != "" {
		restore, what, flags.confirm = processor.RestoreFrom, flags.from, a.confirmGivingUp
	}
	return a.converge(ctx, "restore", file, flags.applyFlags, func(ctx context.Context, file *clusterfile.Clusterfile, opts processor.Options) (*processor.Result, error) {
		return restore(ctx, file, what, opts)
	})
}

func (a *app) restoreTarget(ctx context.Context, chosen target, backup string, options processor.Options) (*clusterfile.Clusterfile, error) {
	if chosen.file != "" {
		return chosen.load(a)
	}
	options.Events = a.warnings
	file, err := processor.BackedUpClusterfile(ctx, backup, options)
	if err != nil {
		return nil, err
	} else if chosen.name != "" && chosen.name != file.Metadata.Name {
		return nil, invalid(fmt.Errorf("%s is a backup of cluster %s, not of %s", backup, file.Metadata.Name, chosen.name))
	}
	return chosen.withLogin(file), nil
}
