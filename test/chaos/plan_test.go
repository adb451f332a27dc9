package main

import (
	"slices"
	"testing"
)

func TestASeedAlwaysMeansTheSameCases(t *testing.T) {
	draw := func(seed int) []trial { return drawTrials(dice(seed, create), create, false, shapeOf(seed), 3) }
	if first := draw(1); !slices.Equal(first, draw(1)) || slices.Equal(first, draw(2)) {
		t.Errorf("seed 1 gave %v and then %v; seed 2 gave %v", first, draw(1), draw(2))
	}
}

func TestOnlyAChainThatCanRunIsAccepted(t *testing.T) {
	for list, want := range map[string]int{"": 13, "data": 5, "lost-data,reset": 2, "reset,create": 2, "reset": 0, "create,scale-down": 0, "create,grow": 0, "grow": 0} {
		if chosen, err := chooseOperations(list); len(chosen) != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", list, chosen, err)
		}
	}
}
