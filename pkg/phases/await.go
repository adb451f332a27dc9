package phases

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/node/diagnose"
	"github.com/slipway/slipway/internal/run"
)

const (
	// patience is long enough for a small board.
	patience      = 6 * time.Minute
	crashInterval = 4 * time.Second
	shownLines    = 8
)

// crashLoop ends a wait early.
type crashLoop struct{ source string }

func (c crashLoop) Error() string {
	return strings.TrimSuffix(c.source, ".service") + " keeps exiting"
}

// await runs wait under a deadline. When time runs out, or a program on the node keeps dying,
// the error says what was awaited and shows the logs that may explain it.
func await(ctx context.Context, task *run.Task, what string, logs []string, wait func(context.Context) error) error {
	timed, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%w after %s", context.DeadlineExceeded, patience))
	defer cancel()
	watched, stop := context.WithCancelCause(timed)
	defer stop(nil)
	go watchCrashes(watched, task, stop)

	err := wait(watched)
	if err == nil || watched.Err() == nil {
		return err
	}
	cause := context.Cause(watched)
	if crash := (crashLoop{}); errors.As(cause, &crash) {
		logs = []string{crash.source}
	} else if !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return fmt.Errorf("waiting for %s: %w\n%s", what, cause, diagnose.Logs(ctx, task.Node(), shownLines, logs...))
}

func watchCrashes(ctx context.Context, task *run.Task, stop context.CancelCauseFunc) {
	var watch diagnose.CrashWatch
	for pause(ctx, crashInterval) == nil {
		// A look that is cut off would have to be stopped on the node, which costs more than letting it end.
		lookCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		source, found := watch.Look(lookCtx, task.Member().Node)
		cancel()
		if found {
			stop(crashLoop{source})
		}
	}
}

// poll is for conditions that cannot be watched.
func poll(ctx context.Context, done func(context.Context) bool) error {
	for !done(ctx) {
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
