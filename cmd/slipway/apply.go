package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/output/progress"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

type applyFlags struct {
	target
	masters, nodes string
	images         []string
	skipChecks     []string
	timeout        time.Duration
	yes            bool
	options        processor.Options
	// confirm, if it is set, asks in the place of confirmRemoval.
	confirm func(ctx context.Context, name string, nodes []processor.Node, yes bool) error
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Create a cluster, or do what is missing from one",
		Long: `Apply compares the real nodes with the Clusterfile, shows its plan, and carries that out.
It can be interrupted at any moment and run again. A second run changes nothing.

It succeeds only when the cluster is usable: every node is Ready, its pods reach other pods,
Services and DNS, all that the applications have made is ready, and no volume has lost its data.
With "cni: none" and no application, it waits only until each node has registered. With DNS or
kube-proxy disabled, it does not test DNS.

As soon as the API is up, it adds the context slipway-NAME to your kubeconfig. A new context
becomes the current one.

Without a file, the cluster is called "default" unless --cluster names it.`,
		Example: "  slipway apply -f Clusterfile\n  slipway apply -f Clusterfile --dry-run\n  slipway apply --masters 1 --nodes 2\n" +
			"  slipway apply --cluster prod --masters 192.0.2.10-192.0.2.12 --nodes 192.0.2.20 --ssh-user ops",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.apply(cmd.Context(), flags) },
	}
	flags.addRunFlags(cmd)
	flags.addRemovalFlags(cmd)
	flags.addBatchFlag(cmd)
	set := cmd.Flags()
	set.Var(hostsFlag{&flags.masters}, "masters", "without a file: the masters, as a `count` of containers or a list of addresses")
	set.Var(hostsFlag{&flags.nodes}, "nodes", "without a file: the workers, as a `count` of containers or a list of addresses")
	set.StringArrayVar(&flags.images, "image", nil, "without a file: an `image`, repeated for each: the base, then applications "+baseDefaults)
	set.BoolVar(&flags.options.KeepOnFailure, "keep-on-failure", false, "keep the containers of a first create that fails early")
	set.BoolVar(&flags.options.Prune, "prune", false, "remove the nodes and applications that the Clusterfile lacks, and the objects that applications have left over")
	set.StringArrayVar(&flags.options.Rerun, "rerun", nil, "run this `application` although it has not changed")
	flags.addNoWaitFlag(cmd)
	flags.addDeleteVolumesFlag(cmd)
	set.BoolVar(&flags.options.Revert, "revert", false, "apply a Clusterfile that is older than the cluster, and undo the later changes")
	for _, flag := range []string{"masters", "nodes", "image"} {
		cmd.MarkFlagsMutuallyExclusive("file", flag)
	}
	a.addTraceFlag(cmd)
	return cmd
}

func (f *applyFlags) addRunFlags(cmd *cobra.Command) {
	f.addFlags(cmd)
	set := cmd.Flags()
	set.BoolVar(&f.options.DryRun, "dry-run", false, "run the checks and show the plan; change and download nothing")
	set.BoolVar(&f.options.Offline, "offline", false, "download nothing")
	set.BoolVar(&f.options.DirectUploads, "direct-uploads", false, "send the base to each host over SSH, instead of from host to host")
	set.StringVar(&f.options.Kubeconfig, "kubeconfig", "", "the `file` that gets the cluster's context (default: your own)")
	set.DurationVar(&f.timeout, "timeout", 0, "give up after this long, such as 10m (default: only each wait is limited)")
	set.StringSliceVar(&f.skipChecks, "skip-check", nil, "waive these `checks` of Preflight: "+strings.Join(clusterfile.Checks(), ", "))
	set.BoolVarP(&f.yes, "yes", "y", false, "answer prompts with yes")
}

func (f *applyFlags) addRemovalFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "ignore disruption budgets when draining, and remove nodes even if the login fails")
	cmd.Flags().DurationVar(&f.options.DrainTimeout, "drain-timeout", 0, "how long each node may take to drain (default 2m)")
}

func (f *applyFlags) addDeleteVolumesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.DeleteVolumes, "delete-volumes", false, "delete the volumes of the nodes or applications that are removed, with their data")
}

func (f *applyFlags) addNoWaitFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.NoWait, "no-wait", false, "do not wait for the applications to be ready")
}

func (f *applyFlags) clusterfile(a *app) (*clusterfile.Clusterfile, error) {
	if f.file != "" {
		return f.load(a)
	}
	if f.masters == "" && f.nodes == "" {
		return nil, invalid(errors.New("say what to apply: -f Clusterfile, or --masters 1 --nodes 2"))
	}
	file, err := clusterfile.FromFlags(f.name, f.images, cmp.Or(f.masters, "1"), f.nodes)
	if err != nil {
		return nil, invalid(err)
	}
	return f.withLogin(file), nil
}

func (a *app) apply(ctx context.Context, flags applyFlags) error {
	file, err := flags.clusterfile(a)
	if err != nil {
		return err
	}
	if flags.options.Source, err = flags.source(); err != nil {
		return err
	}
	return a.converge(ctx, "apply", file, flags, processor.Apply)
}

// source is empty for a stream, which may carry another file each time.
func (f *applyFlags) source() (string, error) {
	switch {
	case f.masters != "" || f.nodes != "":
		return "flags", nil
	case f.file == "" || f.file == "-" || strings.HasPrefix(f.file, "/dev/") || strings.HasPrefix(f.file, "/proc/"):
		return "", nil
	}
	return filepath.Abs(f.file)
}

// operation is a call of the processor that changes a cluster.
type operation func(context.Context, *clusterfile.Clusterfile, processor.Options) (*processor.Result, error)

// converge runs Apply, or a function that ends in it, and shows how that goes.
func (a *app) converge(ctx context.Context, verb string, file *clusterfile.Clusterfile, flags applyFlags, do operation) error {
	if flags.timeout < 0 || flags.options.DrainTimeout < 0 {
		return invalid(errors.New("--timeout cannot be negative, nor can --drain-timeout"))
	}
	for _, check := range flags.skipChecks {
		if !slices.Contains(clusterfile.Checks(), check) {
			return invalid(fmt.Errorf("--skip-check: there is no check %q; there are %s", check, strings.Join(clusterfile.Checks(), ", ")))
		}
	}
	if flags.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, flags.timeout, fmt.Errorf("%w: --timeout is %s", context.DeadlineExceeded, flags.timeout))
		defer cancel()
	}
	options := flags.options
	options.Verbose, options.SkipChecks, options.Prompt = a.debug, flags.skipChecks, a.prompt(ctx, nil)
	if options.DryRun {
		options.Events = a.warnings
		result, err := do(ctx, file, options)
		if err != nil {
			return err
		}
		return show(a, result, func(w io.Writer) { writePlan(w, result) })
	}

	display := a.display()
	if flags.confirm == nil {
		flags.confirm = a.confirmRemoval
	}
	options.Confirm = func(ctx context.Context, nodes []processor.Node) (err error) {
		display.Pause(func() { err = flags.confirm(ctx, file.Metadata.Name, nodes, flags.yes) })
		return err
	}
	options.ConfirmObjects = func(ctx context.Context, objects []processor.Object) (err error) {
		display.Pause(func() { err = a.confirmObjects(ctx, objects, flags.yes) })
		return err
	}
	result, err := watch(ctx, a, file.Metadata.Name, verb, display, func(watched processor.Options) (*processor.Result, error) {
		options.Events, options.Prompt = watched.Events, watched.Prompt
		return do(ctx, file, options)
	})
	if err != nil {
		return err
	}
	rememberNames(result)
	return show(a, result, func(w io.Writer) { writeApplied(w, result, options.Kubeconfig) })
}

func writePlan(w io.Writer, result *processor.Result) {
	switch {
	case result.Changes == nil: // a restore
		fmt.Fprintln(w, strings.Join(progress.Plan(restoreChanges(result.Plan)), "\n"))
	case len(result.Changes) == 0:
		fmt.Fprintf(w, "Cluster %s matches the Clusterfile; there is nothing to do.\n", result.Name)
	default:
		fmt.Fprintln(w, strings.Join(progress.Plan(result.Changes), "\n"))
	}
}

func writeApplied(w io.Writer, result *processor.Result, chosenKubeconfig string) {
	writeNodes(w, result.Nodes)
	outcome := "is up"
	if !result.Changed {
		outcome = "is up, and nothing changed"
	}
	kubectl := []string{"kubectl", "--context", kubeconfig.ContextName(result.Name), "get", "nodes"}
	if chosenKubeconfig != "" {
		kubectl = append([]string{"kubectl", "--kubeconfig", result.Kubeconfig}, kubectl[1:]...)
	}
	fmt.Fprintf(w, "\nCluster %s %s. To use it:\n\n  %s\n", result.Name, outcome, shellescape.QuoteCommand(kubectl))
}
