package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// extraOutput is the annotation by which a command names a format of its own for --output.
const extraOutput = "extra-output"

// app is one invocation: its streams and the flags that every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	output string
	debug  bool
	trace  string

	// running is set once the command line has been accepted.
	running bool
	// hasFile is set once a Clusterfile has been named.
	hasFile bool
	// log is the path of the run's log, if it has one.
	log string
	// exitCode is for a command that has a result to print and still fails.
	exitCode int
}

func outputFormats(cmd *cobra.Command) []string {
	formats := []string{"text", "json"}
	if extra, has := cmd.Annotations[extraOutput]; has {
		formats = append(formats, extra)
	}
	return formats
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "slipway",
		Short: "Install Kubernetes from one Clusterfile",
		Long: `Slipway turns one Clusterfile into a running Kubernetes cluster, on SSH hosts or local
containers. It can install with no internet, and is safe to run again at any moment.

Exit codes: 0 done, 1 failed on the way, 2 bad usage or Clusterfile, 3 refused with
nothing changed.`,
		Example:       "  slipway apply -f Clusterfile\n  slipway apply --masters 1 --nodes 2",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if formats := outputFormats(cmd); !slices.Contains(formats, a.output) {
				return fmt.Errorf("--output is %s, not %q", strings.Join(formats, " or "), a.output)
			}
			// cobra checks these only after this hook.
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return err
			}
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			if err := checkEmptyValues(cmd); err != nil {
				return err
			}
			a.running = true
			return nil
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVarP(&a.output, "output", "o", "text", "`format` of the result: text or json")
	root.PersistentFlags().BoolVar(&a.debug, "debug", false, "show each command and its output")
	root.AddCommand(
		a.applyCommand(), a.validateCommand(), a.resetCommand(), a.statusCommand(), a.listCommand(),
		a.kubeconfigCommand(), a.execCommand(), a.loadImageCommand(), a.genCommand(),
		a.scaleUpCommand(), a.scaleDownCommand(), a.upgradeCommand(), a.startCommand(), a.stopCommand(), a.supportBundleCommand(), a.certsCommand(),
		a.appCommand(), a.backupCommand(), a.restoreCommand(), a.rehearseCommand(), a.accessCommand(), a.historyCommand(), a.nodeCommand(),
		a.imageCommand(), a.schemaCommand(), a.completionCommand(), a.versionCommand(), a.manCommand(),
	)
	refuseUnknownVerbs(root)
	addCompletions(root)
	completeFlag(root, "output", words(outputFormats).one)
	return root
}
