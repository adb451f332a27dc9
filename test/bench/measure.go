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
	workTimeout     = 5 * time.Minute
	teardownTimeout = 2 * time.Minute
)

// contender is one side of a row.
type contender struct {
	name string
	// work is what the clock times.
	work func(context.Context) error
	// teardown removes whatever work made, however far it got.
	teardown func(context.Context) error
}

func measure(ctx context.Context, lab *lab, row row, rounds int) (result, error) {
	subject, err := row.subject(ctx, lab)
	if err != nil {
		return result{}, err
	}
	baseline, err := row.baseline(ctx, lab)
	if err != nil {
		return result{}, err
	}
	sides := [2]contender{subject, baseline}
	var times [2]samples
	// Round 0 warms the caches of both.
	for round := range rounds + 1 {
		label := fmt.Sprintf("round %d of %d", round, rounds)
		if round == 0 {
			label = "warm-up"
		}
		// The sides take turns to go first, so that a drift in the machine's load favours neither.
		for _, side := range []int{round % 2, 1 - round%2} {
			took, err := sides[side].runOnce(ctx)
			if err != nil {
				return result{}, fmt.Errorf("%s, %s: %w", label, sides[side].name, err)
			}
			fmt.Fprintf(os.Stderr, "%s, %s: %s took %.1f s\n", row.name, label, sides[side].name, took.Seconds())
			if round > 0 {
				times[side] = append(times[side], took)
			}
		}
	}
	return result{name: row.name, subject: times[0], baseline: times[1]}, nil
}

// runOnce times the work, and then tears down even if it failed or was interrupted.
func (c contender) runOnce(ctx context.Context) (time.Duration, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	workCtx, cancelWork := context.WithTimeout(ctx, workTimeout)
	defer cancelWork()
	start := time.Now()
	err := c.work(workCtx)
	took := time.Since(start)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}

	teardownCtx, cancelTeardown := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
	defer cancelTeardown()
	return took, errors.Join(err, c.teardown(teardownCtx))
}
