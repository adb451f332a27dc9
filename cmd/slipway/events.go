package main

import (
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/home"
	"github.com/slipway/slipway/internal/progress"
	"github.com/slipway/slipway/pkg/processor"
)

// watch shows the events of a changing command and keeps them in a log. The command passes
// its outcome to finish before it prints anything.
func (a *app) watch(cluster, verb string, show func(processor.Event)) (handle func(processor.Event), finish func(error), err error) {
	log, err := progress.OpenLog(home.Find("").Logs(), cluster, verb)
	if err != nil {
		return nil, nil, refused(fmt.Errorf("start the run's log: %w", err))
	}
	a.log = log.Path()
	handle = func(event processor.Event) {
		log.Handle(event)
		show(event)
	}
	finish = func(outcome error) {
		if outcome != nil {
			log.Handle(processor.Event{Time: time.Now(), Kind: processor.EventFailed, Message: outcome.Error()})
		}
		if err := log.Close(); err != nil {
			fmt.Fprintf(a.stderr, "warning: the log is incomplete: %v\n", err)
		}
	}
	return handle, finish, nil
}

// warnings shows the events of a command that has no progress to show.
func (a *app) warnings(event processor.Event) {
	if event.Kind == processor.EventWarning {
		fmt.Fprintf(a.stderr, "warning: %s\n", event.Message)
	} else if event.Kind == processor.EventDebug && a.debug {
		fmt.Fprintln(a.stderr, event.Message)
	}
}

func (a *app) display() *progress.Display {
	return progress.New(a.stderr, progress.Options{Debug: a.debug})
}
