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
)

// unit is what samples count.
type unit string

const (
	seconds   unit = "s"
	mebibytes unit = "MiB"
)

// samples holds at least one figure.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) format(in unit) string {
	if len(s) == 1 {
		return fmt.Sprintf("%.1f %s", s[0], in)
	}
	return fmt.Sprintf("%.1f %s (%.1f to %.1f)", s.median(), in, slices.Min(s), slices.Max(s))
}

type result struct {
	name              string
	unit              unit
	subject, baseline samples
}

func (r result) rounds() int { return max(len(r.subject), len(r.baseline)) }

func (r result) ratio() float64 {
	return math.Round(1000*r.subject.median()/r.baseline.median()) / 1000
}

func printTable(w io.Writer, results []result) error {
	if len(results) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tROUNDS\tSLIPWAY: MEDIAN (RANGE)\tBASELINE: MEDIAN (RANGE)\tRATIO\tTARGET")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%.3f\t%s\n", r.name, r.rounds(), r.subject.format(r.unit), r.baseline.format(r.unit), r.ratio(), r.verdict())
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
