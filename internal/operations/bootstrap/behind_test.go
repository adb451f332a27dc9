package bootstrap

import (
	"testing"

	"github.com/slipway/slipway/internal/state/plan"
)

func TestOnlyNodesThatStayCanBeBehind(t *testing.T) {
	for _, each := range []struct {
		intent        plan.Intent
		current, want bool
	}{
		{plan.Keep, true, false},
		{plan.Keep, false, true},
		{plan.Upgraded, false, true},
		{plan.Skip, true, true},
		{plan.Ignore, true, true},
		{plan.Remove, false, false},
		{plan.Forget, false, false},
	} {
		if got := isBehind(each.intent, each.current); got != each.want {
			t.Errorf("%+v: got %v", each, got)
		}
	}
}
