//go:build linux

// Conformance runs Kubernetes's own Conformance and NetworkPolicy tests against clusters with
// Slipway's defaults. It runs in the lab: make conformance. docs/conformance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

// options are the same for every part of a run.
type options struct {
	results   string
	focus     *regexp.Regexp
	resume    bool
	summary   bool
	processes int
}

func main() {
	opts := options{focus: regexp.MustCompile("")}
	flag.StringVar(&opts.results, "results", "conformance-results", "the `folder` for reports and logs")
	flag.TextVar(opts.focus, "focus", regexp.MustCompile(""), "only the tests whose names match this `regexp`; earlier reports are kept")
	flag.BoolVar(&opts.resume, "resume", false, "only the tests that have not passed in the earlier reports")
	flag.BoolVar(&opts.summary, "summary", false, "run nothing, and sum up the earlier reports")
	flag.IntVar(&opts.processes, "processes", 0, "run this `number` of tests at once, except in the serial part")
	flag.Parse()

	// The handler stays to the end, so that a second Ctrl-C cannot cut a teardown short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Ctrl-C also ends a `tee` that reads our output, and writing to it must not end us.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := run(ctx, opts, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options, names []string) error {
	if os.Getenv("SLIPWAY_LAB") == "" || os.Getenv("CONFORMANCE_TESTS") == "" {
		return errors.New("this runs in the lab: use `make conformance` or hack/conformance")
	}
	chosen, err := chooseParts(names)
	if err != nil {
		return err
	}
	if opts.results, err = filepath.Abs(opts.results); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "slipway-conformance-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// No command that we start may touch the user's own kubeconfig.
	if err := os.Setenv("KUBECONFIG", filepath.Join(scratch, "kubeconfig")); err != nil {
		return err
	}

	all, err := listTests(ctx, scratch)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(name string) bool { return !opts.focus.MatchString(name) })
	chosen = slices.DeleteFunc(chosen, func(p part) bool { return !slices.ContainsFunc(all, p.has) })
	if len(chosen) == 0 {
		return fmt.Errorf("no test of these parts matches %q", opts.focus)
	}
	excused, err := testsThatCannotRun()
	if err != nil {
		return err
	}

	// All at the start: a run that is stopped must not count the last run's reports for the parts it never reached.
	if !opts.summary && !opts.resume && opts.focus.String() == "" {
		for _, p := range chosen {
			if err := removeReports(p.folder(opts)); err != nil {
				return err
			}
		}
	}

	var failures []error
	var tallies []tally
	for _, p := range chosen {
		count := func() (tally, error) {
			reports, err := readReports(p.folder(opts))
			return newTally(p.name, p.tests(all), excused, reports), err
		}
		if !opts.summary && ctx.Err() == nil {
			if err := runPart(ctx, p, opts, scratch, count); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
			}
		}
		counted, err := count()
		tallies = append(tallies, counted)
		failures = append(failures, err, counted.err())
	}
	printTallies(os.Stdout, tallies)
	return errors.Join(append(failures, ctx.Err())...)
}

// runPart runs a part's tests on a cluster of their own, and adds a report to the part's folder.
func runPart(ctx context.Context, p part, opts options, scratch string, count func() (tally, error)) (err error) {
	before, err := count()
	if err != nil {
		return err
	}
	tests := slices.Concat(before.failed, before.notRun)
	if !opts.resume {
		tests = append(tests, before.passed...)
	}
	if len(tests) == 0 {
		return nil
	}
	prefix, err := newReportPrefix(p.folder(opts))
	if err != nil {
		return err
	}
	log, err := os.Create(prefix + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Printf("%s: running %d tests; the log is %s\n", p.name, len(tests), log.Name())

	images := filepath.Join(scratch, "images.tar")
	if err := ensureImages(ctx, images); err != nil {
		return fmt.Errorf("make the tests' images: %w", err)
	}
	c := cluster{name: fmt.Sprintf("conformance-%d-%s", os.Getpid(), p.name), log: log}
	defer func() { err = errors.Join(err, c.remove(context.WithoutCancel(ctx))) }()
	if err := c.create(ctx, p.place, images); err != nil {
		return err
	}
	if err = runTests(ctx, tests, p.processesFor(opts, len(tests)), prefix, log); err != nil && ctx.Err() == nil {
		return errors.Join(err, c.slipway(ctx, "support-bundle", "--to", prefix+".bundle.tar.gz"))
	}
	return err
}
