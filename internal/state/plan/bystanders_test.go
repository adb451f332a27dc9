package plan_test

import (
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestWhichWorkersAreBystanders(t *testing.T) {
	w := fake.New(t)
	for name, test := range map[string]struct {
		change func(*fake.Cluster)
		want   string
	}{
		"scale-up":                {func(*fake.Cluster) {}, "-xx-"},
		"a node that it names":    {func(c *fake.Cluster) { c.Request.Needs = func(name string) bool { return name != "host1" } }, "-x--"},
		"apply":                   {func(c *fake.Cluster) { c.Request.Basis, c.Request.Needs = nil, nil }, "----"},
		"a further pass of apply": {func(c *fake.Cluster) { c.Request = plan.Request{FollowsUp: true} }, "-xxx"},
		"no new node":             {func(c *fake.Cluster) { c.Edit(hosts("0", "12"), "") }, "---"},
		"an unfinished command":   {func(c *fake.Cluster) { c.Record.Request = &records.Request{} }, "----"},
		"an unfinished upgrade":   {func(c *fake.Cluster) { c.Record.Rollout = &records.Rollout{} }, "----"},
		"after containers' start": {func(c *fake.Cluster) { c.Request.Agreed = &plan.Plan{} }, "----"},
		"an application that was built again": {func(c *fake.Cluster) {
			c.Wanted.Images = append(c.Wanted.Images, desired.Image{Summary: image.Summary{Digest: "sha256:other"}})
		}, "----"},
		"an image that nodes may still hold": {func(c *fake.Cluster) { c.Record.Served = []records.ServedImage{{Replaced: []string{"sha256:old"}}} }, "----"},
	} {
		c := w.Running(hosts("0", "12"), "")
		c.Edit(hosts("0", "123"), "")
		c.Request.Basis, c.Request.Needs = c.Record, func(name string) bool { return name == "host3" }
		test.change(c)
		got := ""
		for _, host := range c.Wanted.File.Hosts() {
			got += map[bool]string{true: "x", false: "-"}[plan.Bystanders(c.Wanted, c.Request)(host)]
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
