package run

import (
	"context"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/records"
)

// returnPatience is how long the control plane gets after a master's restart, or a partition.
const returnPatience = 2 * time.Minute

// apiManifest is missing from a master that an upgrade has taken out of service.
const apiManifest = pki.Dir + "/manifests/kube-apiserver.yaml"

func (m *Member) returnsByItself() bool {
	return m.Established() && m.Started() && m.Has(apiManifest) && m.Loss == ""
}

// AwaitMasters gives the masters that run, and have served before, time to serve again: all among
// the Members, or any one. It returns the record, which is read anew after a wait. Whether they are back is for
// the caller to judge. There is no wait while too many masters are down for the API to return.
func (c *Cluster) AwaitMasters(ctx context.Context, task *Task, record *records.Record, all bool) (*records.Record, error) {
	if record == nil {
		return nil, nil
	}
	var running []*Member
	voters, down := 0, 0
	for _, master := range record.Masters() {
		if master.Leaving {
			continue
		}
		voters++
		switch i := slices.IndexFunc(c.All(), func(m *Member) bool { return m.Name() == master.Name }); {
		case i < 0:
		case c.All()[i].Facts == nil || (c.All()[i].Loss != "" && !c.All()[i].votes) || (c.All()[i].Established() && !c.All()[i].Has(apiManifest)):
			down++
		case c.All()[i].returnsByItself() && (!all || i < len(c.Members)):
			running = append(running, c.All()[i])
		}
	}
	back := func() bool {
		if all {
			return !slices.ContainsFunc(running, func(m *Member) bool { return !m.Serving(ctx) })
		}
		return slices.ContainsFunc(running, func(m *Member) bool { return m.Serving(ctx) })
	}
	if len(running) == 0 || 2*down >= voters || back() {
		return record, nil
	}
	task.Await("waiting for the masters to serve again")
	for deadline := time.Now().Add(returnPatience); time.Now().Before(deadline) && !back(); {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(300 * time.Millisecond):
		}
	}
	return c.Discover(ctx)
}
