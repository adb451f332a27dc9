package lines

import "testing"

func TestNamesHost(t *testing.T) {
	for message, want := range map[string]bool{
		"`true` exited with 1 on 192.0.2.1:\nwhy": true,
		"192.0.2.1:22 is unreachable":             true,
		"login failed for ops@192.0.2.1:22: no":   true,
		"192.0.2.10:22 is unreachable":            false,
		"no answer from https://192.0.2.1:6443":   false,
		"it failed:\n192.0.2.1 is in the output":  false,
	} {
		if got := NamesHost(message, "192.0.2.1"); got != want {
			t.Errorf("%q: got %t", message, got)
		}
	}
}

func TestWithoutHost(t *testing.T) {
	for message, want := range map[string]string{
		"`true` exited with 1 on m1:\nwhy on m1": "`true` exited with 1:\nwhy on m1",
		"`true` exited with 1 on m1":             "`true` exited with 1",
		"m1: the disk is full":                   "the disk is full",
		"`true` exited with 1 on m10":            "`true` exited with 1 on m10",
		"run `slipway scale-down --masters m1`":  "run `slipway scale-down --masters m1`",
		"no answer on m1:6443":                   "no answer on m1:6443",
	} {
		if got := WithoutHost(message, "m1"); got != want {
			t.Errorf("%q became %q", message, got)
		}
	}
}
