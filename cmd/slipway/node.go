package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "node",
		Short:   "Drain, resume, reboot or clean nodes",
		Long:    `These commands take nodes by their names or addresses.`,
		Example: "  slipway node drain web-1\n  slipway node resume web-1\n  slipway node reboot",
	}
	cmd.AddCommand(
		a.nodesCommand(processor.DrainNodes, (*applyFlags).addDrainFlags, &cobra.Command{
			Use:   "drain NODE...",
			Short: "Move the pods off nodes, and keep new ones away",
			Long: `Drain cordons the nodes and evicts their pods, within disruption budgets. DaemonSets' pods stay, and
so do those that no controller would start elsewhere. The nodes stay cordoned until "node resume".`,
			Example: "  slipway node drain web-1",
			Args:    cobra.MinimumNArgs(1),
		}),
		a.nodesCommand(processor.ResumeNodes, func(*applyFlags, *cobra.Command) {}, &cobra.Command{
			Use:     "resume NODE...",
			Short:   "Let pods onto nodes again",
			Long:    `Resume lifts the nodes' cordons. It moves no pod back.`,
			Example: "  slipway node resume web-1",
			Args:    cobra.MinimumNArgs(1),
		}),
		a.nodesCommand(processor.RebootNodes, (*applyFlags).addDrainFlags, &cobra.Command{
			Use:   "reboot [NODE...]",
			Short: "Reboot nodes one at a time",
			Long: `Reboot goes through the nodes, or all of them, masters first. It waits until etcd can do without the
node, drains it, reboots it, and goes on once the node and the pods are ready again. It stops at a
node that does not come back. With three masters, the API serves throughout.`,
			Example: "  slipway node reboot\n  slipway node reboot web-1 web-2 --yes",
		}),
		a.nodeCleanCommand(),
	)
	return cmd
}

func (f *applyFlags) addDrainFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "ignore disruption budgets")
	cmd.Flags().DurationVar(&f.options.DrainTimeout, "drain-timeout", 0, "how long each node may take to drain (default 2m)")
}

type nodesOperation func(context.Context, *clusterfile.Clusterfile, []string, processor.Options) (*processor.Result, error)

func (a *app) nodesCommand(do nodesOperation, addFlags func(*applyFlags, *cobra.Command), cmd *cobra.Command) *cobra.Command {
	flags := applyFlags{confirm: a.confirmReboot}
	flags.addNodeFlags(cmd)
	addFlags(&flags, cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		return a.onNodes(cmd, flags, nodes, do, func(w io.Writer, result *processor.Result) { writeNodes(w, result.Nodes) })
	}
	cmd.ValidArgsFunction = flags.nodeNames(a, func(localNode) bool { return true }).one
	a.addTraceFlag(cmd)
	return cmd
}

func (f *applyFlags) addNodeFlags(cmd *cobra.Command) {
	f.addFlags(cmd)
	cmd.Flags().BoolVar(&f.options.DryRun, "dry-run", false, "show the plan, and change nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "answer prompts with yes")
}

func (a *app) onNodes(cmd *cobra.Command, flags applyFlags, nodes []string, do nodesOperation, write func(io.Writer, *processor.Result)) error {
	ctx, options := cmd.Context(), flags.options
	if options.DrainTimeout < 0 {
		return invalid(errors.New("--drain-timeout cannot be negative"))
	}
	file, err := flags.find(ctx, a)
	if err != nil {
		return err
	}
	if options.DryRun {
		options.Events, options.Prompt = a.warnings, a.prompt(ctx, nil)
		result, err := do(ctx, file, nodes, options)
		if err != nil {
			return err
		}
		return show(a, result, func(w io.Writer) {
			for _, work := range result.Plan {
				fmt.Fprintln(w, strings.TrimPrefix(work.Node+": "+work.What, ": "))
			}
		})
	}
	display := a.display()
	options.Confirm = func(ctx context.Context, nodes []processor.Node) (err error) {
		display.Pause(func() { err = flags.confirm(ctx, file.Metadata.Name, nodes, flags.yes) })
		return err
	}
	result, err := watch(ctx, a, file.Metadata.Name, "node-"+cmd.Name(), display, func(watched processor.Options) (*processor.Result, error) {
		options.Events, options.Prompt = watched.Events, watched.Prompt
		return do(ctx, file, nodes, options)
	})
	if err != nil {
		return err
	}
	return show(a, result, func(w io.Writer) { write(w, result) })
}

func (a *app) nodeCleanCommand() *cobra.Command {
	flags := applyFlags{confirm: a.confirmRemoval}
	cmd := &cobra.Command{
		Use:   "clean NODE",
		Short: "Wipe a host that was removed while it was away",
		Long: `Clean takes the cluster's programs, keys and data off one host that is no longer a node of it. It
refuses a node of the cluster, and a host of another. The host keeps its volumes, and no hook runs.`,
		Example: "  slipway node clean 192.0.2.21",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.onNodes(cmd, flags, args, func(ctx context.Context, file *clusterfile.Clusterfile, nodes []string, opts processor.Options) (*processor.Result, error) {
				return processor.CleanNode(ctx, file, nodes[0], opts)
			}, func(w io.Writer, result *processor.Result) {
				fmt.Fprintf(w, "%s has nothing of cluster %s.\n", args[0], result.Name)
				writeKeptVolumes(w, result.Nodes)
			})
		},
	}
	flags.addNodeFlags(cmd)
	flags.addDeleteVolumesFlag(cmd)
	a.addTraceFlag(cmd)
	return cmd
}
