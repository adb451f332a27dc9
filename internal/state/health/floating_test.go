package health_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestOneMasterMustHoldTheFloatingAddress(t *testing.T) {
	w := fake.New(t, base.KeepalivedProgram)
	for _, test := range []struct {
		holders []int
		away    bool
		want    string
	}{
		{[]int{1}, false, ""},
		{[]int{1}, true, ""},
		{nil, false, "no master holds the floating address 192.0.2.9"},
		{nil, true, "no master that answers holds"},
		{[]int{0, 2}, false, "more than one master holds the floating address 192.0.2.9 (host0, host2)"},
	} {
		c := w.Running("api: {floatingIP: 192.0.2.9}, "+fiveHosts, "")
		for _, i := range test.holders {
			c.Nodes[i].Facts.Deprecated = []netip.Addr{c.Record.FloatingIP}
		}
		if test.away {
			c.Cut(c.Nodes[2])
			c.Nodes[2].Examination = nil
		}
		report := health.Check(c.Snapshot, time.Now())
		found := slices.DeleteFunc(report.Problems, func(p health.Problem) bool { return p.Kind != health.API })
		if (len(found) == 0) != (test.want == "") || !strings.Contains(fmt.Sprint(found), test.want) || len(report.FloatingHolders) != len(test.holders) {
			t.Errorf("%+v: got %v, held by %v", test, found, report.FloatingHolders)
		}
	}
}
