package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/pkg/processor"
)

type rehearseFlags struct {
	applyFlags
	trial processor.Rehearsal
}

func (a *app) rehearseCommand() *cobra.Command {
	var flags rehearseFlags
	cmd := &cobra.Command{
		Use:   "rehearse -f Clusterfile [flags] [-- COMMAND [ARG...]]",
		Short: "Try a Clusterfile on a twin in containers",
		Long: `Rehearse builds a twin of the Clusterfile in containers, with the same roles, names, labels,
settings, hooks and applications, and waits until all is ready. It then runs COMMAND on this machine
with KUBECONFIG set, gives a verdict, and removes the twin. It exits with 1 if anything has failed.

It contacts none of the Clusterfile's hosts, and nothing in the twin can reach the outside.

With --backup, it restores the real cluster's data first, and so tries an upgrade on that.
With --archive, it proves that nothing is missing from what you will take along.`,
		Example: "  slipway rehearse -f Clusterfile -- ./smoke-test.sh\n  slipway rehearse -f Clusterfile --archive shop.tar\n" +
			"  slipway rehearse -f Clusterfile --backup prod.tar.gz.age --identity key.txt",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("put -- before the command %q", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, argv []string) error { return a.rehearse(cmd.Context(), flags, argv) },
	}
	flags.addFlags(cmd)
	addKeyFlags(cmd, &flags.options)
	set := cmd.Flags()
	set.StringArrayVar(&flags.trial.Archives, "archive", nil, "take the images from this `file` alone; repeat it for an update and its predecessor")
	set.StringVar(&flags.trial.Backup, "backup", "", "restore this `file` first, with its volumes")
	set.BoolVar(&flags.trial.Keep, "keep", false, "keep the twin, whatever the verdict")
	set.BoolVar(&flags.options.Prune, "prune", false, "with --backup: remove the applications that the Clusterfile lacks, and leftovers")
	set.BoolVar(&flags.options.Offline, "offline", false, "download nothing")
	_ = cmd.MarkFlagRequired("file") // addFlags has made it
	a.addTraceFlag(cmd)
	return cmd
}

func (a *app) rehearse(ctx context.Context, flags rehearseFlags, argv []string) error {
	file, err := flags.load(a)
	if err != nil {
		return err
	}
	for _, path := range flags.trial.Archives {
		if _, err := os.Stat(path); err != nil {
			return invalid(fmt.Errorf("--archive: %w", err))
		}
	}
	display := a.display()
	if len(argv) > 0 {
		if _, err := exec.LookPath(argv[0]); err != nil {
			return invalid(err)
		}
		flags.trial.Check = func(ctx context.Context, kubeconfig string) (err error) {
			display.Pause(func() { err = a.runAgainst(ctx, kubeconfig, argv) })
			return err
		}
	}
	verdict, err := watch(ctx, a, file.Metadata.Name, "rehearse", display, func(watched processor.Options) (*processor.Verdict, error) {
		options := flags.options
		options.Events, options.Prompt, options.Verbose = watched.Events, remembering(watched.Prompt, map[string]string{}), a.debug
		return processor.Rehearse(ctx, file, flags.trial, options)
	})
	if err != nil {
		return err
	}
	if !verdict.Passed {
		a.exitCode = int(processor.CodeFailed)
	}
	return show(a, verdict, func(w io.Writer) { writeVerdict(w, verdict) })
}

func (a *app) runAgainst(ctx context.Context, kubeconfig string, argv []string) error {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	if command.Stdin, command.Stdout, command.Stderr = a.stdin, a.stdout, a.stderr; a.output == "json" {
		command.Stdout = a.stderr
	}
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", shellescape.QuoteCommand(argv), err)
	}
	return nil
}

func writeVerdict(w io.Writer, verdict *processor.Verdict) {
	if len(verdict.Differences) > 0 {
		fmt.Fprintf(w, "The twin differs from the real cluster:\n  - %s\n\n", strings.Join(verdict.Differences, "\n  - "))
	}
	if verdict.Passed {
		fmt.Fprintln(w, "The rehearsal has passed.")
	} else {
		fmt.Fprintf(w, "The rehearsal has failed at the %s:\n%s\n", verdict.FailedAt, verdict.Failure)
	}
	if verdict.Kept {
		fmt.Fprintf(w, "\nThe twin is kept. To look at it, and to remove it:\n\n  slipway exec --cluster %[1]s --role master -- kubectl get pods -A\n  slipway reset --cluster %[1]s\n", verdict.Name)
	}
}
