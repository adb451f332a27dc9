package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/slipway/slipway/internal/operator/agekeys"
	"github.com/slipway/slipway/internal/output/progress"
	"github.com/slipway/slipway/pkg/processor"
)

// terminal returns the descriptor of standard input, if a person is at it.
func (a *app) terminal() (int, bool) {
	file, ok := a.stdin.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// prompt returns a function that asks for a secret, or nil without a terminal. display may be nil.
func (a *app) prompt(ctx context.Context, display *progress.Display) func(string) (string, error) {
	terminal, ok := a.terminal()
	if !ok {
		return nil
	}
	return func(question string) (answer string, err error) {
		ask := func() { answer, err = a.readSecret(ctx, terminal, question) }
		if display == nil {
			ask()
		} else {
			display.Pause(ask)
		}
		return answer, err
	}
}

func (a *app) readSecret(ctx context.Context, terminal int, question string) (string, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(a.stderr, "%s: ", strings.TrimRight(question, ": "))
	defer fmt.Fprintln(a.stderr)
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(typed), err
	case <-ctx.Done():
		_ = term.Restore(terminal, state) // the read goes on, and would leave echo off
		return "", context.Cause(ctx)
	}
}

// quietOptions are for a command that has no progress to show.
func (a *app) quietOptions(ctx context.Context) processor.Options {
	return processor.Options{Events: a.warnings, Prompt: a.prompt(ctx, nil)}
}

// remembering asks only once for the passphrase of a backup or of its key. ask may be nil.
func remembering(ask func(string) (string, error), answers map[string]string) func(string) (string, error) {
	if ask == nil {
		return nil
	}
	return func(question string) (answer string, err error) {
		// A wrong password for a host must be asked for again.
		if !strings.HasPrefix(question, agekeys.Question) {
			return ask(question)
		} else if answers[question] == "" {
			answers[question], err = ask(question)
		}
		return answers[question], err
	}
}
