//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

const (
	workTimeout     = 20 * time.Minute
	teardownTimeout = 5 * time.Minute
)

// contender is one side of a row.
type contender struct {
	name string
	// setUp comes before each run, and is not timed. It may be nil.
	setUp func(context.Context) error
	// work is what the clock times.
	work func(context.Context) error
	// after follows work that succeeded, and is not part of its time. It may be nil.
	after func(context.Context) error
	// teardown removes whatever those two made, however far they got. It may be nil.
	teardown func(context.Context) error
}

// side makes a contender, which is not timed.
type side func(context.Context, *lab) (contender, error)

// versus is the method of a row that times two contenders.
func versus(subject, baseline side) method {
	return func(ctx context.Context, lab *lab, rounds int) ([]result, error) {
		measured, err := interleave(ctx, lab, subject, baseline, rounds)
		return []result{measured}, err
	}
}

func interleave(ctx context.Context, lab *lab, subject, baseline side, rounds int) (_ result, err error) {
	var sides [2]contender
	for i, prepare := range []side{subject, baseline} {
		if sides[i], err = prepare(ctx, lab); err != nil {
			return result{}, err
		}
	}
	return lab.takeTurns(ctx, sides, 0, rounds)
}

// takeTurns runs the rounds from first to last. Round 0 does not count.
func (l *lab) takeTurns(ctx context.Context, sides [2]contender, first, last int) (result, error) {
	var times [2]samples
	for round := first; round <= last; round++ {
		// The sides take turns to go first, so that a drift in the machine's load favours neither.
		for _, side := range []int{round % 2, 1 - round%2} {
			took, err := l.runRound(ctx, sides[side], round)
			if err != nil {
				return result{}, err
			}
			if round > 0 {
				times[side] = append(times[side], took)
			}
		}
	}
	return result{name: l.row, unit: seconds, subject: times[0], baseline: times[1]}, nil
}

// runRound runs a contender once, and reports and returns the seconds. Round 0 warms the caches.
func (l *lab) runRound(ctx context.Context, c contender, round int) (float64, error) {
	label := fmt.Sprint("round ", round)
	if round == 0 {
		label = "warm-up"
	}
	took, err := c.runOnce(ctx)
	if err != nil {
		return 0, fmt.Errorf("%s, %s: %w", label, c.name, err)
	}
	fmt.Fprintf(os.Stderr, "%s, %s: %s took %.1f s\n", l.row, label, c.name, took.Seconds())
	return took.Seconds(), nil
}

// runOnce times the work, and then tears down even if it failed or was interrupted.
func (c contender) runOnce(ctx context.Context) (time.Duration, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	took, err := c.timeWork(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if c.teardown == nil {
		return took, err
	}
	teardownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
	defer cancel()
	return took, errors.Join(err, c.teardown(teardownCtx))
}

func (c contender) timeWork(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	if c.setUp != nil {
		if err := c.setUp(ctx); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	err := c.work(ctx)
	took := time.Since(start)
	if err == nil && c.after != nil {
		err = c.after(ctx)
	}
	return took, err
}
