package main

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyAHostThatLookedDeadMayStayUncleaned(t *testing.T) {
	goes, stays := machine{name: "host-1"}, machine{name: "host-2"}
	long := trial{fault: partition, length: longPartition}
	warning := func(m machine) string {
		return "Remove: warning: " + m.name + " cannot be reached, so it keeps what was installed: wipe it\n"
	}
	for name, test := range map[string]struct {
		hit  hit
		said string
		want []machine
	}{
		"cut off for long, and named": {hit{plan: long, victim: goes}, warning(goes), []machine{goes}},
		"not named":                   {hit{plan: long, victim: goes}, "", nil},
		"another host was named":      {hit{plan: long, victim: goes}, warning(stays), nil},
		"another host was cut off":    {hit{plan: long, victim: stays}, warning(goes), nil},
		"it was to stay":              {hit{plan: long, victim: stays}, warning(stays), nil},
		"cut off briefly":             {hit{plan: trial{fault: partition, length: 12 * time.Second}, victim: goes}, warning(goes), nil},
		"restarted":                   {hit{plan: trial{fault: restart, length: longPartition}, victim: goes}, warning(goes), nil},
	} {
		if got := abandoned([]hit{test.hit}, []machine{stays}, test.said); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
