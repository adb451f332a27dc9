package remove

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestAMasterThatGoesUncleanedIsSaidToHoldTheKey(t *testing.T) {
	for name, test := range map[string]struct {
		index              int
		lose               func(*snapshot.Node)
		uncleaned, withKey bool
	}{
		"a dead master":                       {1, func(m *snapshot.Node) { m.Facts = nil }, true, true},
		"a dead worker":                       {2, func(m *snapshot.Node) { m.Facts = nil }, true, false},
		"a master whose inventory is damaged": {1, func(m *snapshot.Node) { m.Facts.Contents[fake.InventoryPath] = []byte("{") }, true, true},
		"a master that was reinstalled":       {1, func(m *snapshot.Node) { clear(m.Facts.Contents) }, false, false},
	} {
		c := fake.New(t).Running("hosts: [{roles: [master], ips: [192.0.2.2, 192.0.2.3]}, {roles: [node], ips: [192.0.2.4]}]", "")
		test.lose(c.Nodes[test.index])
		c.Nodes[test.index].SetFacts("demo", c.Nodes[test.index].Facts)
		r := c.Adopt(plan.KeepAll(c.Wanted.File, c.Snapshot))
		fake.Must(t, wipe(t.Context(), r.Task(nil), r.Nodes[test.index]))
		if got := fmt.Sprint(r.Warnings); strings.Contains(got, "keeps what was installed") != test.uncleaned || strings.Contains(got, "CA's key") != test.withKey {
			t.Errorf("%s: %q", name, got)
		}
	}
}
