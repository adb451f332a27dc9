package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/kubeconfig"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

type applyFlags struct {
	target
	masters, nodes string
	images         []string
	skipChecks     []string
	timeout        time.Duration
	options        processor.Options
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Create a cluster, or do what is missing from one",
		Long: `Apply looks at the real nodes and does what is missing for them to match the Clusterfile.
It can be interrupted at any moment and run again. A second run changes nothing.`,
		Example: "  slipway apply -f Clusterfile\n  slipway apply -f Clusterfile --dry-run\n  slipway apply --masters 1 --nodes 2",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.apply(cmd.Context(), flags) },
	}
	flags.addFlags(cmd)
	set := cmd.Flags()
	set.Var(hostsFlag{&flags.masters}, "masters", "without a file: the masters, as a `count` of containers or a list of addresses")
	set.Var(hostsFlag{&flags.nodes}, "nodes", "without a file: the workers, as a `count` of containers or a list of addresses")
	set.StringArrayVar(&flags.images, "image", nil, "without a file: an `image`, repeated for each: the base, then applications (default "+clusterfile.DefaultImage+")")
	set.BoolVar(&flags.options.DryRun, "dry-run", false, "show what would be done, and change nothing")
	set.BoolVar(&flags.options.KeepOnFailure, "keep-on-failure", false, "keep the containers of a first create that fails early")
	set.BoolVar(&flags.options.Offline, "offline", false, "download nothing")
	set.StringVar(&flags.options.Kubeconfig, "kubeconfig", "", "the `file` that gets the cluster's context (default: your own)")
	set.DurationVar(&flags.timeout, "timeout", 0, "give up after this long, such as 10m (default: only each wait is limited)")
	set.StringSliceVar(&flags.skipChecks, "skip-check", nil, "waive these `checks` of Preflight: "+strings.Join(clusterfile.Checks(), ", "))
	set.BoolP("yes", "y", false, "answer prompts with yes")
	for _, flag := range []string{"masters", "nodes", "image"} {
		cmd.MarkFlagsMutuallyExclusive("file", flag)
	}
	return cmd
}

func (f *applyFlags) clusterfile(a *app) (*clusterfile.Clusterfile, error) {
	if f.timeout < 0 {
		return nil, invalid(errors.New("--timeout cannot be negative"))
	}
	if f.file != "" {
		return f.load(a)
	}
	if f.masters == "" && f.nodes == "" {
		return nil, invalid(errors.New("say what to apply: -f Clusterfile, or --masters 1 --nodes 2"))
	}
	file, err := clusterfile.FromFlags(cmp.Or(f.name, "default"), f.images, cmp.Or(f.masters, "1"), f.nodes)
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
		result, err := processor.Apply(ctx, file, options)
		if err != nil {
			return err
		}
		return show(a, result, func(w io.Writer) { writePlan(w, result) })
	}

	display := a.display()
	handle, finish, err := a.watch(file.Metadata.Name, "apply", display.Handle)
	if err != nil {
		display.Close()
		return err
	}
	options.Events, options.Prompt = handle, a.prompt(ctx, display)
	result, err := processor.Apply(ctx, file, options)
	display.Close()
	if finish(err); err != nil {
		return err
	}
	return show(a, result, func(w io.Writer) { writeApplied(w, result, options.Kubeconfig) })
}

func writePlan(w io.Writer, result *processor.Result) {
	if len(result.Plan) == 0 {
		fmt.Fprintf(w, "Cluster %s matches the Clusterfile; there is nothing to do.\n", result.Name)
		return
	}
	fmt.Fprintln(w, "PHASE\tNODE\tWOULD")
	for _, work := range result.Plan {
		fmt.Fprintf(w, "%s\t%s\t%s\n", work.Phase, cmp.Or(work.Node, "-"), work.What)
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
