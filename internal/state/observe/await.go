package observe

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Await says which of the masters that run, and have served before, get time to serve again.
type Await int

// The values of Await.
const (
	NoMaster Await = iota
	AnyMaster
	// ListedMasters are all those of the Clusterfile.
	ListedMasters
	// ListedMastersAfterALoss is ListedMasters if some master has lost its data, and NoMaster otherwise.
	ListedMastersAfterALoss
)

// awaitMasters reads the masters again after a wait. Whether they are back is in the snapshot.
func (o *Observer) awaitMasters(ctx context.Context, report Reporter) {
	// The control plane gets this long after a master's restart, or a partition.
	const patience = 2 * time.Minute
	awaited := o.awaited()
	back := func(serves func(*Machine) bool) bool {
		if o.scope.Await == AnyMaster {
			return slices.ContainsFunc(awaited, serves)
		}
		return !slices.ContainsFunc(awaited, func(m *Machine) bool { return !serves(m) })
	}
	if len(awaited) == 0 || back(func(m *Machine) bool { return m.Serves }) {
		return
	}
	report.Await("waiting for the masters to serve again")
	_ = wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		return back(func(m *Machine) bool { return m.Serving(ctx) }), nil
	})
	o.readMasters(ctx)
}

// awaited returns none while too many masters are down for the API to return.
func (o *Observer) awaited() (running []*Machine) {
	lost := slices.ContainsFunc(o.machines, func(m *Machine) bool { return m.Loss != "" })
	if o.whole.Record == nil || o.whole.Err != nil || o.scope.Await == NoMaster || (o.scope.Await == ListedMastersAfterALoss && !lost) {
		return nil
	}
	voters, down := 0, 0
	for _, recorded := range o.whole.Record.Masters() {
		if recorded.Leaving {
			continue
		}
		voters++
		i := slices.IndexFunc(o.machines, func(m *Machine) bool { return m.Name == recorded.Name })
		if i < 0 {
			continue
		}
		switch master := o.machines[i]; {
		// An upgrade takes the API server's manifest from a master that is out of service.
		case master.Facts == nil || (master.Loss != "" && !master.Votes) || (master.Established() && !master.Has(staticpod.APIServer.Manifest())):
			down++
		case master.ReturnsByItself() && (o.scope.Await == AnyMaster || master.Source == snapshot.Listed):
			running = append(running, master)
		}
	}
	if 2*down >= voters {
		return nil
	}
	return running
}
