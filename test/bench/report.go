//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// samples holds at least one time.
type samples []time.Duration

func (s samples) median() time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) String() string {
	return fmt.Sprintf("%.1f s (%.1f to %.1f)", s.median().Seconds(), slices.Min(s).Seconds(), slices.Max(s).Seconds())
}

type result struct {
	name              string
	subject, baseline samples
}

func (r result) ratio() float64 {
	return math.Round(1000*r.subject.median().Seconds()/r.baseline.median().Seconds()) / 1000
}

func printTable(w io.Writer, results []result) error {
	if len(results) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tROUNDS\tSLIPWAY: MEDIAN (RANGE)\tBASELINE: MEDIAN (RANGE)\tRATIO")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%.3f\n", r.name, len(r.subject), r.subject, r.baseline, r.ratio())
	}
	return table.Flush()
}

func writeRatios(file string, results []result) error {
	ratios := map[string]float64{}
	for _, r := range results {
		ratios[r.name] = r.ratio()
	}
	data, err := json.Marshal(ratios)
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}
