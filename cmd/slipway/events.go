package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/output/progress"
	"github.com/slipway/slipway/pkg/processor"
)

// watch runs a changing command, shows its events, and keeps them in a log and a timeline. It closes
// display, without which only warnings are shown.
func watch[T any](ctx context.Context, a *app, cluster, verb string, display *progress.Display, run func(processor.Options) (T, error)) (result T, err error) {
	showEvent, closeDisplay := a.warnings, func() {}
	if display != nil {
		showEvent, closeDisplay = display.Handle, display.Close
	}
	defer closeDisplay()
	var trace *os.File
	if a.trace != "" {
		if trace, err = os.Create(a.trace); err != nil {
			return result, invalid(fmt.Errorf("--trace: %w", err))
		}
	}
	log, err := progress.OpenLog(home.Find("").Logs(), cluster, verb)
	if err != nil {
		_ = trace.Close() // it may be nil
		return result, refused(fmt.Errorf("start the run's log: %w", err))
	}
	a.log = log.Path()
	timeline := progress.NewTimeline(time.Now())
	result, err = run(processor.Options{Prompt: a.prompt(ctx, display), Events: func(event processor.Event) {
		log.Handle(event)
		timeline.Handle(event)
		showEvent(event)
	}})
	closeDisplay() // before anything else is printed

	ended := time.Now()
	if err != nil {
		log.Handle(processor.Event{Time: ended, Kind: processor.EventFailed, Message: err.Error()})
	}
	if err := log.Close(); err != nil {
		a.tell("warning: the log is incomplete: %v", err)
	}
	if trace != nil {
		if err := errors.Join(timeline.WriteTrace(trace, "slipway "+verb+" "+cluster, ended), trace.Close()); err != nil {
			a.tell("warning: %v", err)
		}
	}
	if failure, failed := errors.AsType[*processor.Error](err); !failed || failure.Code == processor.CodeFailed {
		for _, line := range timeline.Summary(ended) {
			fmt.Fprintln(a.stderr, line)
		}
	}
	return result, err
}

// addTraceFlag is for a command that calls watch, and comes after its other flags.
func (a *app) addTraceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.trace, "trace", "", "write a timeline of each node's phases and steps to this `file`, which Perfetto opens")
	if cmd.Flags().Lookup("dry-run") != nil {
		cmd.MarkFlagsMutuallyExclusive("trace", "dry-run")
	}
}

// warnings shows the events of a command that has no progress to show.
func (a *app) warnings(event processor.Event) {
	if event.Kind == processor.EventWarning {
		a.tell("warning: %s", event.Message)
	} else if event.Kind == processor.EventDebug && a.debug {
		fmt.Fprintln(a.stderr, event.Message)
	}
}

func (a *app) display() *progress.Display {
	return progress.New(a.stderr, progress.Options{Debug: a.debug, JSON: a.output == "json"})
}
