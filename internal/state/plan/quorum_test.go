package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestRecoveringALostQuorum(t *testing.T) {
	w := fake.New(t)
	lose := func(c *fake.Cluster, numbers ...int) {
		for _, number := range numbers {
			c.Kill(c.Nodes[number])
		}
		c.StopAPI()
	}
	for name, test := range map[string]struct {
		change                 func(*fake.Cluster)
		from, intents, refusal string
	}{
		"two are gone":            {func(c *fake.Cluster) { lose(c, 0, 2) }, "host1", "remove keep remove ignore", ""},
		"by its address":          {func(c *fake.Cluster) { lose(c, 1, 2) }, "192.0.2.2", "keep remove remove ignore", ""},
		"one has lost its data":   {func(c *fake.Cluster) { c.LoseData(c.Nodes[1]); lose(c, 2) }, "host0", "keep rejoin remove ignore", ""},
		"one has been wiped":      {func(c *fake.Cluster) { c.Wipe(c.Nodes[1]); lose(c, 2) }, "host0", "keep remove remove ignore", ""},
		"an earlier run was cut":  {func(c *fake.Cluster) { c.Kill(c.Nodes[1]); c.Kill(c.Nodes[2]); c.Etcd.Members = c.Etcd.Members[:1] }, "host0", "keep remove remove ignore", ""},
		"all is well":             {func(*fake.Cluster) {}, "host0", "", "has its majority"},
		"one is gone":             {func(c *fake.Cluster) { c.Kill(c.Nodes[2]) }, "host0", "", "has its majority"},
		"only the API is down":    {func(c *fake.Cluster) { lose(c, 2) }, "host0", "", "without giving any up"},
		"from one that is gone":   {func(c *fake.Cluster) { lose(c, 1, 2) }, "host1", "", "cannot be reached"},
		"from one without data":   {func(c *fake.Cluster) { c.LoseData(c.Nodes[1]); lose(c, 2) }, "host1", "", "no data to go on with"},
		"from a worker":           {func(c *fake.Cluster) { lose(c, 1, 2) }, "host3", "", "no master"},
		"in the midst of restore": {func(c *fake.Cluster) { lose(c, 1, 2); c.Record.Restoring = true }, "host0", "", "has not ended"},
	} {
		c := w.Running(hosts("012", "3"), "")
		test.change(c)
		made, err := plan.MakeRecovery(c.Wanted.File, c.Snapshot, test.from)
		if fake.WantError(t, name, err, test.refusal); err != nil {
			continue
		}
		var intents []string
		for _, node := range made.Nodes {
			intents = append(intents, string(node.Intent))
		}
		if got := strings.Join(intents, " "); got != test.intents || made.Isolate == c.API.Answers {
			t.Errorf("%s: %s, and isolate is %v", name, got, made.Isolate)
		}
		if !c.API.Answers && len(made.Departing()) == 2 && made.Leader.Node == c.Leader && c.Nodes[1].Facts == nil {
			fake.WantError(t, name+", in status", health.Quorum(c.Snapshot), "restore --from host0")
		}
	}
}

func TestMastersThatAreGivenUpAreRefused(t *testing.T) {
	c := fake.New(t).Running(hosts("012", "3"), "")
	next, err := plan.GiveUp(c.Record, []string{"host0", "host2"}, time.Now())
	fake.Must(t, err)
	if got := fmt.Sprint(next.Refused(), len(next.Masters()), len(c.Record.Masters())); got != "[host0 host2] 1 3" || strings.Contains(next.Clusterfile, "192.0.2.4") {
		t.Errorf("got %s, and:\n%s", got, next.Clusterfile)
	}
}
