package plan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/removal"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

// withShop is a cluster in which the application shop has run and made a ConfigMap.
func withShop(t *testing.T) *fake.Cluster {
	c := fake.New(t, base.RegistryProgram).Running(fake.TwoNodes, "")
	c.AddApplication("shop:2")
	return c
}

func runs(made *plan.Plan) bool { return len(made.Due) > 0 }

func TestWhenAnApplicationRunsAgain(t *testing.T) {
	lose := func(c *fake.Cluster) { c.Applications.All[0].Live = nil }
	for name, test := range map[string]struct {
		change func(*fake.Cluster)
		want   bool
	}{
		"as it is":                    {func(c *fake.Cluster) { c.Request.AllApps = true }, false},
		"when asked":                  {func(c *fake.Cluster) { c.Request.Rerun = []string{"shop"} }, true},
		"with an object lost":         {func(c *fake.Cluster) { lose(c); c.Request.AllApps = true }, true},
		"but not in a scale-up":       {lose, false},
		"nor if it could not be read": {func(c *fake.Cluster) { lose(c); c.Request.AllApps, c.Applications.All[0].Err = true, errors.New("no") }, false},
	} {
		c := withShop(t)
		if test.change(c); runs(c.MustPlan()) != test.want {
			t.Errorf("%s: want %t", name, test.want)
		}
	}
	c := withShop(t)
	c.Request.Rerun = []string{"bank"}
	fake.WantError(t, "another name", c.Refusal(), "no application bank")
}

func TestWhatGoesOfApplications(t *testing.T) {
	drop := func(c *fake.Cluster) { c.Wanted.Images = nil }
	leave := func(c *fake.Cluster) { c.Applications.All[0].Objects[0].Leftover = true }
	remove := func(c *fake.Cluster) { drop(c); c.Applications.All[0].Removed = true }
	for name, test := range map[string]struct {
		change func(*fake.Cluster)
		prune  bool
		want   string
	}{
		"one that was dropped":         {drop, false, "not in the Clusterfile, and stays"},
		"with --prune":                 {drop, true, "1 go"},
		"a leftover":                   {leave, false, "no longer has ConfigMap"},
		"a leftover, with --prune":     {leave, true, "1 go"},
		"not before it has run again":  {func(c *fake.Cluster) { leave(c); c.Request.Rerun = []string{"shop"} }, true, ""},
		"nor before its work is known": {func(c *fake.Cluster) { drop(c); c.Applications.All[0].Run = &inventory.Run{} }, true, ""},
		"what has stayed of one":       {remove, true, ""},
		"unless it is named":           {func(c *fake.Cluster) { remove(c); c.Request.RemoveApps = []string{"shop"} }, false, "1 go"},
	} {
		c := withShop(t)
		c.Request.PruneApps = test.prune
		test.change(c)
		c.Applications.Surveys = map[string]removal.Survey{}
		for _, goal := range plan.Inquire(c.Wanted, c.Snapshot, c.Request).Removals {
			c.Applications.Surveys[goal.Name] = removal.Survey{Live: c.Applications.All[0].Live}
		}
		made := c.MustPlan()
		got := strings.Join(made.Warnings, "")
		for _, each := range made.Removals {
			got += fmt.Sprint(len(removal.Going(each.Verdicts)), " go")
		}
		if !strings.Contains(got, test.want) || (got != "" && test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTheRegistryKeepsWhatMayRun(t *testing.T) {
	const old = "docker.io/library/old:1"
	for name, test := range map[string]struct {
		change func(*snapshot.Applications)
		stays  bool
	}{
		"spent":                 {func(*snapshot.Applications) {}, false},
		"nobody's":              {func(a *snapshot.Applications) { a.All[0].Spent = nil }, true},
		"a pod's":               {func(a *snapshot.Applications) { a.InUse = []string{"old:1"} }, true},
		"a rollback version's":  {func(a *snapshot.Applications) { a.All[0].Rollback = &inventory.Version{Carries: []string{old}} }, true},
		"with the pods unknown": {func(a *snapshot.Applications) { a.Listed = false }, true},
	} {
		c := withShop(t)
		c.Record.Served, c.Applications.All[0].Spent = []records.ServedImage{{Name: old, Digest: "sha256:1"}}, []string{old}
		test.change(&c.Applications)
		if got := c.MustPlan().Record.Served; (len(got) == 1) != test.stays {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAnUpdateFreesTheImagesOfTheVersionThatItDisplaces(t *testing.T) {
	const old = "docker.io/library/old:1"
	// A version that never became ready is no way back, so the one before it stays.
	for ready, stays := range map[bool]bool{true: false, false: true} {
		c := withShop(t)
		inv := &c.Applications.All[0].Inventory
		inv.Current.Digest, inv.Current.Ready, inv.Rollback = "sha256:before", ready, &inventory.Version{Carries: []string{old}}
		c.Record.Served = []records.ServedImage{{Name: old, Digest: "sha256:1"}}
		if got := c.MustPlan().Record.Served; (len(got) == 1) != stays {
			t.Errorf("after a version that was ready (%t): got %v", ready, got)
		}
	}
}

func TestOnlyANewImageIsRefusedForItsCommands(t *testing.T) {
	c := withShop(t)
	c.Wanted.Images[0].Unfit = errors.New("calls sealos")
	fake.WantError(t, "one that has run", c.Refusal(), "")
	c.Wanted.Images[0].Digest = "sha256:new"
	fake.WantError(t, "a new one", c.Refusal(), "calls sealos")
}

func TestTwoTagsAreTwoApplications(t *testing.T) {
	wanted := withShop(t).Wanted
	wanted.Images = append(wanted.Images, wanted.Images[0])
	if wanted.Images[1].Name = "shop:eu"; wanted.NameOf(wanted.Images[0]) != "shop" || wanted.NameOf(wanted.Images[1]) != "shop:eu" {
		t.Errorf("got %s and %s", wanted.NameOf(wanted.Images[0]), wanted.NameOf(wanted.Images[1]))
	}
}
