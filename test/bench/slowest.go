//go:build linux

package main

import (
	"context"
	"slices"
)

// createsPerRound makes 20 creates of the default rounds.
const createsPerRound = 20 / defaultRounds

// slowest compares the slowest create of one master and two workers with the median one.
func slowest(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	var times samples
	create, err := slipway(2)(ctx, lab)
	if err != nil {
		return nil, err
	}
	for run := range rounds*createsPerRound + 1 {
		took, err := lab.runRound(ctx, create, run)
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return []result{{name: lab.row, unit: seconds, subject: samples{slices.Max(times[1:])}, baseline: times[1:]}}, nil
}
