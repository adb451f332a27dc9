package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/test/internal/labhost"
)

// abandoned returns the departing hosts that a run rightly took for dead: a long partition hid them
// from SSH and from the API alike, and the run has said that they were not cleaned.
func abandoned(struck []hit, staying []machine, said string) (hosts []machine) {
	for _, each := range struck {
		host := each.victim
		if warnedOfUncleaned(said, host) && each.plan.fault == partition && each.plan.length == longPartition && !slices.Contains(slices.Concat(staying, hosts), host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func warnedOfUncleaned(said string, host machine) bool {
	return slices.ContainsFunc([]string{host.name, host.label()}, func(name string) bool {
		return strings.Contains(said, "warning: "+name+" cannot be reached, so it keeps what was installed")
	})
}

// discard stands for the user, who is told to wipe such hosts before they come back.
func (l *link) discard(hosts []machine) error {
	for _, host := range hosts {
		fmt.Printf("     %s was removed as dead, with a warning, and is discarded\n", host.label())
		if err := labhost.Remove([]string{host.container}); err != nil {
			return err
		}
	}
	l.machines, l.targets = without(l.machines, hosts), without(l.targets, hosts)
	return nil
}
