// Chaos breaks Slipway's commands at seeded moments, damages the cluster's data, and checks that
// the cluster ends up whole. It runs in the lab: make chaos. docs/chaos.md has the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// settings are the same for every chain of a run.
type settings struct {
	faultsPerLink int
	operations    []operation
	// dealing ends when no further fault is to be dealt.
	dealing context.Context
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runChains(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func runChains(ctx context.Context) error {
	if os.Getenv("SLIPWAY_LAB") == "" {
		return errors.New("this runs in the lab: make chaos")
	}
	first, seedErr := number("CHAOS_SEED", 1)
	count, countErr := number("CHAOS_COUNT", 6)
	faults, faultsErr := number("CHAOS_FAULTS", 5)
	chosen, chosenErr := chooseOperations(os.Getenv("CHAOS_OPERATIONS"))
	limit, limitErr := time.ParseDuration(cmp.Or(os.Getenv("CHAOS_TIME"), "24h"))
	if err := errors.Join(seedErr, countErr, faultsErr, chosenErr, limitErr); err != nil {
		return err
	}
	dealing, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var cases tally
	var failures []error
	for seed := first; seed < first+count && dealing.Err() == nil; seed++ {
		if err := runChain(ctx, seed, settings{faults, chosen, dealing}, &cases); err != nil {
			failures = append(failures, fmt.Errorf("seed %d (repeat it with CHAOS_SEED=%[1]d CHAOS_COUNT=1): %w", seed, err))
		}
	}
	cases.print()
	return errors.Join(append(failures, ctx.Err())...)
}

func number(variable string, usual int) (int, error) {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(usual)))
	if err != nil || value < 1 {
		return 0, fmt.Errorf("%s must be a number from 1 up", variable)
	}
	return value, nil
}

func chooseOperations(list string) ([]operation, error) {
	if list == "" {
		return allOperations(), nil
	}
	var names []operation
	for name := range strings.SplitSeq(list, ",") {
		if name == "data" {
			names = append(names, dataFaults()...)
		} else {
			names = append(names, operation(name))
		}
	}
	chosen := slices.DeleteFunc(allOperations(), func(op operation) bool { return !slices.Contains(names, op) })
	starts := slices.Contains(chosen, create) || slices.ContainsFunc(chosen, operation.isDataFault)
	if len(chosen) != len(names) || !starts || slices.Contains(chosen, scaleDown) && !slices.Contains(chosen, scaleUp) {
		return nil, fmt.Errorf("CHAOS_OPERATIONS must be some of %v, or data for the data faults, joined by commas, "+
			"with create or a data fault, and with scale-up if it has scale-down", allOperations())
	}
	return chosen, nil
}
