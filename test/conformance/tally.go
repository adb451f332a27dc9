//go:build linux

package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// tally sums up the reports of a part. Each test is in one of passed, failed, notRun and cannotRun.
type tally struct {
	part           string
	passed, failed []string
	// notRun are the tests that were never started, were cut off, or skipped themselves.
	notRun []string
	// cannotRun has each test's reason after its name.
	cannotRun []string
	// failedBefore are those of passed that an earlier report has as failed.
	failedBefore []string
	took         time.Duration
}

// newTally gives each test the verdict of the latest report that has one.
func newTally(part string, tests []string, cannotRun map[string]string, reports []report) tally {
	t := tally{part: part}
	passed, everFailed := map[string]bool{}, map[string]bool{}
	for _, r := range reports {
		t.took += r.RunTime
		for _, test := range r.tests() {
			switch test.State {
			case "skipped", "pending", "interrupted":
				if test.State == "interrupted" || test.Failure.Message != "" {
					passed[test.name()] = false
				}
			case "passed":
				passed[test.name()] = true
			default:
				passed[test.name()], everFailed[test.name()] = false, true
			}
		}
	}
	for _, test := range tests {
		switch {
		case passed[test]:
			t.passed = append(t.passed, test)
			if everFailed[test] {
				t.failedBefore = append(t.failedBefore, test)
			}
		case everFailed[test]:
			t.failed = append(t.failed, test)
		case cannotRun[test] != "":
			t.cannotRun = append(t.cannotRun, test+": "+cannotRun[test])
		default:
			t.notRun = append(t.notRun, test)
		}
	}
	return t
}

func (t tally) err() error {
	if len(t.failed)+len(t.notRun) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %d failed and %d did not run; `hack/conformance -resume %[1]s` runs these", t.part, len(t.failed), len(t.notRun))
}

func printTallies(w io.Writer, tallies []tally) {
	for _, t := range tallies {
		for _, list := range []struct {
			heading string
			tests   []string
		}{{"cannot run here", t.cannotRun}, {"passed after a failure", t.failedBefore}, {"did not run", t.notRun}, {"FAILED", t.failed}} {
			for _, test := range list.tests {
				fmt.Fprintf(w, "%s: %s: %s\n", t.part, list.heading, test)
			}
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nPART\tTESTS\tPASSED\tFAILED\tDID NOT RUN\tCANNOT RUN\tTIME")
	for _, t := range tallies {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%s\n", t.part, len(t.passed)+len(t.failed)+len(t.notRun)+len(t.cannotRun),
			len(t.passed), len(t.failed), len(t.notRun), len(t.cannotRun), t.took.Round(time.Second))
	}
	table.Flush()
}
