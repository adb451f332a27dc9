package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) appCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "app",
		Short:   "List a cluster's applications, roll one back, or remove one",
		Long:    "An application is named by its image, without the tag. To add or update one, change spec.image and apply.",
		Example: "  slipway app list\n  slipway app rollback example/shop",
	}
	cmd.AddCommand(a.appListCommand(), a.appRollbackCommand(), a.appRemoveCommand())
	return cmd
}

func (a *app) appListCommand() *cobra.Command {
	var chosen target
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Show each application's version, and whether it is ready",
		Long:    "List shows each application's image, digest, time and readiness, and what it has left over. It changes nothing.",
		Example: "  slipway app list\n  slipway app list --cluster demo -o json",
		Args:    cobra.NoArgs,
		RunE: chosen.withCluster(a, func(ctx context.Context, file *clusterfile.Clusterfile) error {
			all, err := processor.Applications(ctx, file, a.quietOptions(ctx))
			if err != nil {
				return err
			}
			return show(a, all, func(w io.Writer) {
				writeApplications(w, all)
				for _, each := range all {
					for _, problem := range each.Problems {
						fmt.Fprintf(w, "- %s: %s\n", each.Name, problem)
					}
					for _, leftover := range each.Leftovers {
						fmt.Fprintf(w, "- %s: %s is left over\n", each.Name, leftover)
					}
				}
			})
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}

func (a *app) appRollbackCommand() *cobra.Command {
	var flags applyFlags
	cmd := a.appChangeCommand(&flags, processor.RollBack, &cobra.Command{
		Use:   "rollback APP",
		Short: "Return an application to the last version that was ready",
		Long: `Rollback runs the last other version that was ready in this cluster, from the image store and with the
cluster's present settings, and waits for it. It downloads nothing, and does not undo a migration of data.
Afterwards, name that version in your Clusterfile.`,
		Example: "  slipway app rollback example/shop\n  slipway app rollback example/shop -f Clusterfile",
	})
	flags.addNoWaitFlag(cmd)
	return cmd
}

func (a *app) appRemoveCommand() *cobra.Command {
	var flags applyFlags
	cmd := a.appChangeCommand(&flags, processor.RemoveApplication, &cobra.Command{
		Use:   "remove APP",
		Short: "Delete what an application has made",
		Long: `Remove lists the objects that an application has made, asks, and deletes them. Its claims stay unless
you pass --delete-volumes, now or in a later call. A namespace or a CRD stays if it holds other objects.
Afterwards, take the image out of your Clusterfile.`,
		Example: "  slipway app remove example/shop --dry-run\n  slipway app remove example/shop --delete-volumes",
	})
	flags.addDeleteVolumesFlag(cmd)
	return cmd
}

type appChange func(context.Context, *clusterfile.Clusterfile, string, processor.Options) (*processor.Result, error)

func (a *app) appChangeCommand(flags *applyFlags, change appChange, cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		file, err := flags.find(cmd.Context(), a)
		if err != nil {
			return err
		}
		return a.converge(cmd.Context(), "app-"+cmd.Name(), file, *flags, func(ctx context.Context, file *clusterfile.Clusterfile, options processor.Options) (*processor.Result, error) {
			return change(ctx, file, names[0], options)
		})
	}
	flags.addRunFlags(cmd)
	a.addTraceFlag(cmd)
	return cmd
}

func writeApplications(w io.Writer, all []processor.Application) {
	fmt.Fprintln(w, "APPLICATION\tVERSION\tDIGEST\tAPPLIED\tSTATUS\tROLLBACK")
	for _, each := range all {
		applied := "-"
		if !each.Time.IsZero() {
			applied = each.Time.Local().Format("2006-01-02 15:04")
		}
		tag := func(image string) string { return cmp.Or(strings.TrimPrefix(image, each.Name+":"), "-") }
		fmt.Fprintf(w, "%s\t%s\t%.*s\t%s\t%s\t%s\n", each.Name, tag(each.Image), shortDigest, each.Digest, applied, each.Status, tag(each.Rollback))
	}
}
