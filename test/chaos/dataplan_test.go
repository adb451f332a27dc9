package main

import (
	"fmt"
	"slices"
	"testing"
)

func TestAChainHasTheDataFaultsThatItsClusterCanHave(t *testing.T) {
	for _, test := range []struct {
		seed       int
		list, want string
	}{
		{2, "", "[create scale-up lost-data stale-data corrupt-data damaged-record returning-node backup restore reboot scale-down upgrade reset] {2 4}"},
		{4, "", "[create lost-data corrupt-data damaged-record returning-node backup restore reboot scale-up scale-down upgrade reset] {2 4}"},
		{1, "data", "[create lost-data corrupt-data damaged-record returning-node] {3 3}"},
		{4, "data", "[create lost-data corrupt-data damaged-record returning-node] {2 2}"},
		{6, "data", "[create lost-data stale-data corrupt-data damaged-record] {4 4}"},
		{2, "stale-data,reset", "[create stale-data reset] {4 4}"},
		{1, "reset,create", "[create reset] {1 3}"},
	} {
		chosen, err := chooseOperations(test.list)
		if got := fmt.Sprint(chainOf(test.seed, chosen)); err != nil || got != test.want {
			t.Errorf("seed %d, %q:\n got %s, %v\nwant %s", test.seed, test.list, got, err, test.want)
		}
	}
}

func TestTheCureDependsOnWhoStillHasTheData(t *testing.T) {
	for counts, want := range map[[2]int]cure{
		{1, 1}: restoreEarlier, {2, 1}: restoreLatest, {2, 2}: restoreEarlier, {3, 1}: rejoin, {3, 2}: restoreLatest, {3, 3}: restoreEarlier,
	} {
		if got := cureFor(counts[0], counts[1]); got != want {
			t.Errorf("%d masters, %d damaged: got %s, want %s", counts[0], counts[1], got, want)
		}
	}
}

func TestStaleDataLeavesAMajority(t *testing.T) {
	masters := []machine{{name: "a"}, {name: "b"}, {name: "c"}}
	for seed := range 50 {
		if drawn := drawDamage(dice(seed, staleData), staleData, masters); len(drawn.victims) != 1 {
			t.Errorf("seed %d hits %v", seed, drawn.victims)
		}
	}
}

func TestAProblemMustHaveTheKindAndTheNode(t *testing.T) {
	one, two := machine{name: "host-1", address: "192.0.2.1"}, machine{name: "host-2", address: "192.0.2.2"}
	problems := []problem{{Kind: "etcd", Node: "192.0.2.1"}, {Kind: "node", Node: "host-2"}}
	if !namesEach(problems, "etcd", []machine{one}) || !namesEach(problems, "node", []machine{two}) || namesEach(problems, "etcd", []machine{one, two}) {
		t.Error("the problems were matched wrongly")
	}
}

func TestRowsAreMissingOnlyIfTheyWereWritten(t *testing.T) {
	if got := missingRows([]string{"a", "b"}, []string{"b", "unconfirmed"}); !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q", got)
	}
}
