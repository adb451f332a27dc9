package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/node/diagnose"
)

const (
	// patience is long enough for a small board.
	patience = 6 * time.Minute
	// CrashInterval is how often a wait looks for programs that keep exiting.
	CrashInterval = 4 * time.Second
	shownLines    = 8
)

// crashLoop ends a wait early.
type crashLoop struct{ source string }

func (c crashLoop) Error() string {
	return strings.TrimSuffix(c.source, ".service") + " keeps exiting"
}

// Watch runs await under a deadline. When time runs out, or a program on the node keeps dying,
// the error says what was awaited and shows the evidence about the units and system pods in logs.
func (t *Task) Watch(ctx context.Context, what string, logs []string, await func(context.Context) error) error {
	timed, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%w after %s", context.DeadlineExceeded, patience))
	defer cancel()
	watched, stop := context.WithCancelCause(timed)
	defer stop(nil)
	go t.watchCrashes(watched, stop)

	err := await(watched)
	if err == nil || watched.Err() == nil {
		return err
	}
	cause := context.Cause(watched)
	if crash := (crashLoop{}); errors.As(cause, &crash) {
		return fmt.Errorf("waiting for %s: %w\n%s", what, cause, t.Logs(ctx, crash.source))
	} else if !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return fmt.Errorf("waiting for %s: %w\n%s", what, cause, t.Evidence(ctx, logs...))
}

// Evidence is what the API says against the sources, if it answers, and the logs that bear on that.
func (t *Task) Evidence(ctx context.Context, sources ...string) string {
	var seen diagnose.Cluster
	if t.state != nil && t.state.API != nil && len(sources) > 0 {
		seen = diagnose.Ask(ctx, t.state.API, t.member.Name)
	}
	findings, sources := seen.Explain(t.member.Name, sources)
	return strings.TrimSpace(findings + t.Logs(ctx, sources...))
}

func (t *Task) watchCrashes(ctx context.Context, stop context.CancelCauseFunc) {
	var watch diagnose.CrashWatch
	for Pause(ctx, CrashInterval) == nil {
		// A look that is cut off would have to be stopped on the node, which costs more than letting it end.
		lookCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		source, found := watch.Look(lookCtx, t.member.Conn())
		cancel()
		if found {
			stop(crashLoop{source})
		}
	}
}

// Logs returns the last lines of some of the node's units and pods.
func (t *Task) Logs(ctx context.Context, sources ...string) string {
	return diagnose.Logs(ctx, t.Node(), shownLines, sources...)
}

// Until is Watch for a condition that must be asked for again and again, until look finds nothing
// wrong. Its error also has what look found last.
func (t *Task) Until(ctx context.Context, what string, logs []string, every time.Duration, look func(context.Context) error) error {
	var last error
	err := t.Watch(ctx, what, logs, func(ctx context.Context) error {
		return Poll(ctx, every, func(ctx context.Context) bool {
			found := look(ctx)
			if ctx.Err() == nil {
				last = found
			}
			return found == nil
		})
	})
	if err != nil && last != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nlast seen: %w", err, last)
	}
	return err
}

// Briskly is the interval of a wait that a new cluster's time depends on.
const Briskly = 100 * time.Millisecond

// Poll waits until done is true, or ctx ends.
func Poll(ctx context.Context, every time.Duration, done func(context.Context) bool) error {
	if wait.PollUntilContextCancel(ctx, every, true, func(ctx context.Context) (bool, error) { return done(ctx), nil }) != nil {
		return context.Cause(ctx)
	}
	return nil
}

// Pause waits for a time, unless ctx ends.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
