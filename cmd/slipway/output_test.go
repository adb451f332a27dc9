package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

func TestAnErrorNamesItsHostOnce(t *testing.T) {
	for cause, want := range map[string]string{
		"the disk is full":           "upgrade: Init on m1: the disk is full",
		"`true` exited with 1 on m1": "upgrade: Init: `true` exited with 1 on m1",
		"m1: m1:22 is unreachable":   "upgrade: Init: m1:22 is unreachable",
		"m2:22 is unreachable":       "upgrade: Init on m1: m2:22 is unreachable",
	} {
		err := fmt.Errorf("upgrade: %w", &processor.Error{Phase: "Init", Node: "m1", Err: errors.New(cause)})
		if got := describeError(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
