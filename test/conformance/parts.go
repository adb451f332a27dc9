//go:build linux

package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// part is a set of tests that share a cluster.
type part struct {
	name  string
	place place
	has   func(test string) bool
	// processes is how many tests run at once. It suits two cores: most Conformance tests wait,
	// while a NetworkPolicy test runs hundreds of commands in its pods.
	processes int
}

func allParts() []part {
	return []part{
		{"policy", containers, isPolicy, 6},
		{"parallel", containers, func(test string) bool { return isConformance(test) && !isSerial(test) }, 16},
		{"serial", containers, func(test string) bool { return isConformance(test) && isSerial(test) }, 1},
		{"two-subnets", twoSubnets, func(test string) bool {
			return isPolicy(test) || isConformance(test) && !isSerial(test) && strings.HasPrefix(test, "[sig-network] ")
		}, 6},
	}
}

func isPolicy(test string) bool      { return strings.HasPrefix(test, "[sig-network] Netpol ") }
func isConformance(test string) bool { return strings.Contains(test, "[Conformance]") }

// isSerial says whether upstream wants the test to have its cluster to itself.
func isSerial(test string) bool {
	return strings.Contains(test, "[Serial]") || strings.Contains(test, "[Disruptive]")
}

// chooseParts returns the named parts, or all if there is no name.
func chooseParts(names []string) ([]part, error) {
	all := allParts()
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, p := range all {
		known = append(known, p.name)
	}
	var chosen []part
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no part %q: put flags first, and then some of %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func (p part) tests(all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(test string) bool { return !p.has(test) })
}

func (p part) folder(opts options) string { return filepath.Join(opts.results, p.name) }

func (p part) processesFor(opts options, tests int) int {
	if p.processes == 1 {
		return 1
	}
	return min(cmp.Or(max(opts.processes, 0), p.processes), tests)
}
