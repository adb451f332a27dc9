//go:build linux

package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"syscall"

	"github.com/slipway/slipway/pkg/processor"
)

//go:embed namespace-hosts.sh
var namespaceHostsScript []byte

// manySubnet holds the hosts, from its first address on.
func manySubnet() netip.Prefix { return netip.MustParsePrefix("10.78.0.0/21") }

func manyAddresses(count int) (addresses []string) {
	for address := manySubnet().Addr().Next(); len(addresses) < count; address = address.Next() {
		addresses = append(addresses, address.String())
	}
	return addresses
}

func manyHosts(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	const many, few, memoryTargetMiB = 250, 25, 200
	return compareDryRuns(ctx, lab, rounds, many, few, memoryTargetMiB)
}

// thousand also fails unless the network of so many nodes can be loaded.
func thousand(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	const many, few, memoryTargetMiB = 1000, 250, 400
	if err := loadNetworks(ctx, lab, many); err != nil {
		return nil, err
	}
	return compareDryRuns(ctx, lab, rounds, many, few, memoryTargetMiB)
}

// compareDryRuns times a dry run, which connects and goes through Preflight, and notes its peak of memory.
// The hosts are namespaces in one host of the lab, their carrier.
func compareDryRuns(ctx context.Context, lab *lab, rounds, many, few int, memoryTargetMiB float64) ([]result, error) {
	carrier := &fleet{lab: lab, workers: 1}
	lab.later(carrier.remove)
	if err := carrier.start(ctx); err != nil {
		return nil, err
	}
	// With one route, the lab needs no neighbour for each host.
	route := func(verb string) []string {
		return asRoot("ip", "route", verb, manySubnet().String(), "via", carrier.addresses[0])
	}
	lab.removeLater(route("delete")...)
	if _, err := command(ctx, nil, route("replace")...); err != nil {
		return nil, err
	}
	start := []string{"docker", "exec", "--interactive", carrier.last().container, "timeout", "5m", "sh", "-s", strconv.Itoa(manySubnet().Bits())}
	if _, err := command(ctx, namespaceHostsScript, append(start, manyAddresses(many)...)...); err != nil {
		return nil, err
	}

	var peaks samples
	sides := [2]contender{dryRun(carrier, many, &peaks), dryRun(carrier, few, new(samples))}
	// The hosts share their files, so the few warm all.
	if _, err := lab.runRound(ctx, sides[1], 0); err != nil {
		return nil, err
	}
	times, err := lab.takeTurns(ctx, sides, 1, rounds)
	if err != nil {
		return nil, err
	}
	return []result{times, {name: lab.row + "-memory", unit: mebibytes, subject: samples{slices.Max(peaks)}, baseline: samples{memoryTargetMiB}}}, nil
}

// dryRun adds each run's peak of resident memory to peaks.
func dryRun(carrier *fleet, hosts int, peaks *samples) contender {
	addresses := manyAddresses(hosts)
	argv := append(carrier.applyArgs(addresses[:1], []string{addresses[1] + "-" + addresses[hosts-1]}), "--dry-run")
	work := func(ctx context.Context) error {
		printed, state, err := commandWithState(ctx, nil, argv...)
		if err != nil {
			return err
		}
		*peaks = append(*peaks, float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024)
		var planned processor.Result
		if err := json.Unmarshal([]byte(printed), &planned); err != nil {
			return err
		}
		if len(planned.Nodes) != hosts {
			return fmt.Errorf("the plan is for %d hosts, not %d", len(planned.Nodes), hosts)
		}
		return nil
	}
	return contender{name: fmt.Sprint(hosts, " hosts"), work: work}
}
