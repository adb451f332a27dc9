package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// runChain takes one cluster through its life. It keeps the logs if that fails.
func runChain(ctx context.Context, seed int, chosen settings, cases *tally) (err error) {
	chain, start := chainOf(seed, chosen.operations)
	c := &cluster{containers: onContainers(seed), shape: start, version: newerVersion}
	if slices.Contains(chosen.operations, upgrade) {
		c.version = olderVersion
	}
	if c.dir, err = os.MkdirTemp("", fmt.Sprintf("slipway-chaos-%d-", seed)); err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, c.destroy()); err != nil {
			err = fmt.Errorf("%w\nthe logs are in %s", err, c.dir)
		} else {
			err = os.RemoveAll(c.dir)
		}
	}()
	if err := c.prepare(ctx); err != nil {
		return err
	}
	for _, op := range chain {
		if chosen.dealing.Err() != nil {
			break
		}
		err := c.beforeOperation(ctx, op)
		if err == nil && op.isDataFault() {
			err = c.runDataFault(ctx, seed, op, cases)
		} else if err == nil {
			err = c.runCommand(ctx, seed, op, chosen, cases)
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s was interrupted, and its cases are not counted", op)
		} else if err != nil {
			err = errors.Join(err, c.checkEtcd(ctx))
			_, bundleErr := c.run(ctx, "slipway", "support-bundle", "--cluster", clusterName, "--to", c.path("bundle.tar.gz"))
			return errors.Join(fmt.Errorf("%s: %w", op, err), bundleErr)
		}
	}
	return nil
}

// beforeOperation gives each operation on a running cluster new rows to lose.
func (c *cluster) beforeOperation(ctx context.Context, op operation) error {
	if op == create {
		return nil
	}
	return c.writeRows(ctx, "before-"+string(op))
}

// afterOperation wants the StatefulSet running, also if it is new or its volume's loss was asked for.
func (c *cluster) afterOperation(ctx context.Context, op operation) error {
	err := c.check(ctx)
	if err != nil || op == reset {
		return err
	}
	err = c.loadImage(ctx)
	if err == nil && op == create {
		err = c.startRows(ctx)
	}
	if err == nil && c.volume.folder == "" {
		err = c.findVolume(ctx)
	}
	return err
}

func (c *cluster) runDataFault(ctx context.Context, seed int, op operation, cases *tally) error {
	began := time.Now()
	what, err := c.sufferDataFault(ctx, op, dice(seed, op))
	if err == nil {
		err = c.afterOperation(ctx, op)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		cases.failed++
	} else {
		cases.addCured(op)
	}
	fmt.Printf("%s: %s; %s\n", c.heading(seed, op, err), what, time.Since(began).Round(time.Second))
	return err
}

func (c *cluster) runCommand(ctx context.Context, seed int, op operation, chosen settings, cases *tally) error {
	random := dice(seed, op)
	l, err := c.nextLink(ctx, seed, op, random)
	if err != nil {
		return err
	}
	began := time.Now()
	// A create that was not chosen only makes the cluster for the data faults.
	if slices.Contains(chosen.operations, op) {
		l.trials = drawTrials(random, op, c.containers, c.shape, chosen.faultsPerLink)
	}
	struck, err := l.converge(ctx, chosen.dealing)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		cases.failed += len(struck)
	} else {
		cases.add(op, struck)
	}
	l.report(struck, err, time.Since(began))
	return err
}
