//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// hostsBridge is the lab's link to its SSH hosts. It counts what the lab itself sends to them, and
// not what they send each other.
const hostsBridge = "lab-hosts1"

const bytesPerMiB = 1 << 20

// bytesSent compares what the operator sends to install 30 hosts with the base image as it is stored.
func bytesSent(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	store, err := labStore()
	if err != nil {
		return nil, err
	}
	stored, err := store.Stat(labBase)
	if err != nil {
		return nil, err
	}
	var sent samples
	hosts := &fleet{lab: lab, masters: 1, workers: 29}
	install := hosts.contender("slipway", func(ctx context.Context) error {
		before, err := transmitted(hostsBridge)
		if err != nil {
			return err
		}
		if err := hosts.install(ctx); err != nil {
			return err
		}
		after, err := transmitted(hostsBridge)
		sent = append(sent, float64(after-before)/bytesPerMiB)
		return err
	})
	// No cache changes the count, so there is no warm-up.
	for round := range rounds {
		if _, err := lab.runRound(ctx, install, round+1); err != nil {
			return nil, err
		}
	}
	return []result{{name: lab.row, unit: mebibytes, subject: sent, baseline: samples{float64(stored.Size) / bytesPerMiB}}}, nil
}

// transmitted returns the bytes that a link has sent. /sys would show the machine's links, not the lab's.
func transmitted(link string) (uint64, error) {
	const sentColumn = 8
	table, err := os.ReadFile("/proc/self/net/dev")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(table)) {
		name, rest, _ := strings.Cut(line, ":")
		if counters := strings.Fields(rest); strings.TrimSpace(name) == link && len(counters) > sentColumn {
			return strconv.ParseUint(counters[sentColumn], 10, 64)
		}
	}
	return 0, fmt.Errorf("the lab has no link %s", link)
}
