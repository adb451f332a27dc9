package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
)

// link is one operation on the cluster, with all its runs.
type link struct {
	*cluster
	seed      int
	operation operation
	argv      []string
	// targets are the machines that a fault may hit.
	targets []machine
	// trials are still to be dealt.
	trials []trial
	// seen has the events of the runs so far.
	seen map[event]bool
	runs int
}

// nextLink also changes what is expected of the cluster to what the operation should leave.
func (c *cluster) nextLink(ctx context.Context, seed int, op operation, random *rand.Rand) (l *link, err error) {
	l = &link{cluster: c, seed: seed, operation: op, targets: c.nodes, seen: map[event]bool{}}
	l.argv = []string{"slipway", string(op), "--cluster", clusterName, "--yes"}
	switch op {
	case create:
		c.nodes = c.machines[:c.founders]
		l.argv, l.targets = []string{"slipway", "apply", "-f", c.path("Clusterfile")}, c.nodes
	case scaleUp:
		c.nodes = c.machines
		l.argv, l.targets = append(l.argv, scaleFlags(c.machines[c.founders:], c.containers)...), c.nodes
	case scaleDown:
		leaving := drawLeavers(random, c.nodes)
		if l.argv, err = c.allowingLoss(ctx, append(l.argv, scaleFlags(leaving, false)...), leaving); err != nil {
			return nil, err
		} else if _, err := c.checkInvariants(ctx); err != nil {
			return nil, err
		} else if slices.Contains(leaving, c.volume.holder) {
			c.volume = volume{}
		}
		c.nodes = without(c.nodes, leaving)
	case upgrade:
		c.version = newerVersion
		l.argv = append(l.argv, "kubernetes:"+c.version)
	case backUp, restore, reboot:
		l.argv, err = c.prepareUpkeep(ctx, op)
	case reset:
		// A fault may keep the API from telling which volumes go with their claims.
		c.nodes, l.argv = nil, append(l.argv, "--delete-volumes")
	}
	return l, err
}

// drawLeavers picks a master and one more node, but not the last master.
func drawLeavers(random *rand.Rand, nodes []machine) []machine {
	for {
		order := random.Perm(len(nodes))
		leaving := []machine{nodes[order[0]], nodes[order[1]]}
		if slices.ContainsFunc(without(nodes, leaving), func(m machine) bool { return m.master }) {
			return leaving
		}
	}
}

// converge runs the command again and again, until a run has met no fault. It returns the cases.
func (l *link) converge(ctx, dealing context.Context) (cases []hit, err error) {
	for {
		struck, code, err := l.attempt(ctx, dealing)
		if cases = append(cases, struck...); err != nil {
			return cases, err
		}
		switch {
		case len(struck) == 0:
			return cases, errors.Join(l.afterUpkeep(ctx), l.afterOperation(ctx, l.operation))
		case l.operation == restore: // which is asked to lose later rows, and clears the masters on its way
			continue
		case l.operation == reboot:
			if err := eventually(ctx, settling, func() error { return l.succeed(ctx, l.applyArgs()...) }); err != nil {
				return cases, err
			}
		}
		// Before the end of create there are no rows, and reset is asked to lose them.
		if l.operation != create && l.operation != reset {
			if _, err := l.checkInvariants(ctx); err != nil {
				return cases, fmt.Errorf("after run %d: %w", l.runs, err)
			}
		}
		// A scale-up by count that has ended well would add as many again. It may have passed over a master that was cut off.
		if code == 0 && l.operation == scaleUp && l.containers {
			if err := l.applyIfWarned(ctx); err != nil {
				return cases, err
			}
			return cases, l.afterOperation(ctx, l.operation)
		}
		_ = l.writeObject(ctx, "during-"+string(l.operation), 2*time.Second) // the API may be down, or not there yet
	}
}

// applyIfWarned does what the last run has left to a later apply.
func (l *link) applyIfWarned(ctx context.Context) error {
	said, err := os.ReadFile(l.savedOutput())
	if err != nil || !strings.Contains(string(said), "warning: ") {
		return err
	}
	if err := eventually(ctx, settling, func() error { return l.fetchFile(ctx) }); err != nil {
		return err
	}
	return l.succeed(ctx, l.applyArgs()...)
}

// savedOutput is the file with what the latest run has printed.
func (l *link) savedOutput() string { return l.path(fmt.Sprintf("%s-%d.txt", l.operation, l.runs)) }

// heading starts the line of a case.
func (c *cluster) heading(seed int, op operation, err error) string {
	driver, verdict := "hosts", "ok"
	if c.containers {
		driver = "containers"
	}
	if err != nil {
		verdict = "FAIL"
	}
	return fmt.Sprintf("%-4s seed %d %s %s", verdict, seed, driver, op)
}

// report prints a line for each case, and one for the link.
func (l *link) report(struck []hit, err error, took time.Duration) {
	for _, a := range struck {
		fmt.Printf("%s: %s, at %q; exit %d after %s\n", l.heading(l.seed, l.operation, err), a.what, a.at, a.code, a.lasted.Round(time.Second))
	}
	fmt.Printf("     %s: %d cases, %d runs, %d events, %s\n", strings.Join(l.argv, " "), len(struck), l.runs, len(l.seen), took.Round(time.Second))
}
