//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	results := []result{
		{name: "ha-ssh", unit: seconds, subject: samples{9, 1, 2}, baseline: samples{3, 3, 4}},
		{name: "cold", unit: seconds, subject: samples{2, 1}, baseline: samples{5, 7}},
		{name: "one", unit: mebibytes, subject: samples{50, 70}, baseline: samples{200}},
	}
	var table strings.Builder
	if err := printTable(&table, results); err != nil {
		t.Fatal(err)
	}
	want := `NAME     ROUNDS   SLIPWAY: MEDIAN (RANGE)   BASELINE: MEDIAN (RANGE)   RATIO   TARGET
ha-ssh   3        2.0 s (1.0 to 9.0)        3.0 s (3.0 to 4.0)         0.667   0.55, missed
cold     2        1.5 s (1.0 to 2.0)        6.0 s (5.0 to 7.0)         0.250   0.75
one      2        60.0 MiB (50.0 to 70.0)   200.0 MiB                  0.300   none
`
	if table.String() != want {
		t.Errorf("got\n%swant\n%s", &table, want)
	}
	file := filepath.Join(t.TempDir(), "ratios.json")
	if err := writeRatios(file, results); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(file); string(got) != `{"cold":0.25,"ha-ssh":0.667,"one":0.3}`+"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, text := range []string{"0", "-1", "2.5", "five"} {
		if _, err := parseRounds(text); err == nil {
			t.Errorf("BENCH_RUNS=%s was accepted", text)
		}
	}
	if _, err := chooseRows("kubadm"); err == nil || !strings.Contains(err.Error(), "kubeadm") {
		t.Errorf("an unknown row gave %v, want the known names", err)
	}
}

func TestRoundsInterleaveAndLeaveOutTheWarmUp(t *testing.T) {
	var order []string
	side := func(name string) func(context.Context, *lab) (contender, error) {
		note := func(step string) func(context.Context) error {
			return func(context.Context) error { order = append(order, step); return nil }
		}
		return func(context.Context, *lab) (contender, error) {
			return contender{name: name, work: note(name), teardown: note("-")}, nil
		}
	}
	got, err := interleave(t.Context(), &lab{row: "row"}, side("s"), side("b"), 2)
	if err != nil || len(got.subject) != 2 || len(got.baseline) != 2 {
		t.Errorf("got %d and %d samples, %v; want 2 of each", len(got.subject), len(got.baseline), err)
	}
	if got, want := strings.Join(order, ""), "s-b-b-s-s-b-"; got != want {
		t.Errorf("order %s, want %s", got, want)
	}
}

func TestTeardownFollowsAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	tornDown := false
	_, err := contender{
		work:     func(context.Context) error { interrupt(); return nil },
		teardown: func(ctx context.Context) error { tornDown = ctx.Err() == nil; return nil },
	}.runOnce(ctx)
	if !errors.Is(err, context.Canceled) || !tornDown {
		t.Errorf("error %v, torn down %t; want an interrupt and a teardown", err, tornDown)
	}
}

func TestWhatWasHalfSetUpIsTornDown(t *testing.T) {
	failure, tornDown := errors.New("no hosts"), false
	_, err := contender{
		setUp:    func(context.Context) error { return failure },
		work:     func(context.Context) error { t.Error("the work ran"); return nil },
		teardown: func(context.Context) error { tornDown = true; return nil },
	}.runOnce(t.Context())
	if !errors.Is(err, failure) || !tornDown {
		t.Errorf("error %v, torn down %t; want the failure and a teardown", err, tornDown)
	}
}
