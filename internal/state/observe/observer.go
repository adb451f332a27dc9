// Package observe looks at a cluster, and changes nothing in it. Every command sees the cluster through it.
package observe

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// atOnce bounds how many nodes are asked at a time.
const atOnce = 64

// Reporter is told of waits, and of what is done on the nodes.
type Reporter interface {
	Await(what string)
	Log(text string)
}

// Observer has the connections to one cluster.
type Observer struct {
	file     *clusterfile.Clusterfile
	driver   infradriver.Driver
	scope    Scope
	machines []*Machine
	leader   *Machine
	// whole has the parts of a snapshot that are no node's.
	whole snapshot.Snapshot
}

// Scope says how far Observe looks. The zero value finds the whole cluster, and asks each machine for little more than its inventory.
type Scope struct {
	// Questions are asked of each node in the place of that, and must include those for the inventory.
	Questions *facts.Questions
	// Bystander, if it is not nil, chooses the hosts that may give brief facts.
	Bystander func(clusterfile.Host) bool
	// Kubeadm has the settings of a run that may issue certificates.
	Kubeadm *kubeadm.Config
	// MastersOnly leaves the workers alone, and the machines that only the record names.
	MastersOnly bool
	// Restores lets this machine take the place of another that had local: true.
	Restores bool
	// Known stands for the record if no master has one.
	Known *records.Record
	Await Await
	// Unlisted, if it is not nil, chooses the nodes of the record that are opened besides the Clusterfile's.
	Unlisted func(*snapshot.Snapshot) ([]snapshot.Unlisted, error)
}

// New opens nothing yet.
func New(file *clusterfile.Clusterfile, driver infradriver.Driver) *Observer {
	return &Observer{file: file, driver: driver}
}

// Observe finds the cluster's machines, its record and its Nodes. A later call asks again only the
// machines that have started since, but reads the masters and the API anew.
func (o *Observer) Observe(ctx context.Context, report Reporter, scope Scope) (*snapshot.Snapshot, error) {
	if o.scope = scope; o.machines == nil {
		if err := o.openListed(ctx); err != nil {
			return nil, err
		}
	}
	if err := o.gather(ctx, report, o.machines); err != nil {
		return nil, err
	}
	o.readMasters(ctx)
	o.awaitMasters(ctx, report)
	for !scope.MastersOnly && ctx.Err() == nil {
		added, err := o.openUnlisted(ctx)
		if err != nil {
			return nil, err
		} else if len(added) == 0 {
			break
		}
		if err := o.gather(ctx, report, added); err != nil {
			return nil, err
		}
		// These have their own word on the data, and perhaps a newer record.
		if o.identify(); slices.ContainsFunc(added, func(m *Machine) bool { return m.Host.IsMaster() }) {
			o.readMasters(ctx)
		}
	}
	return o.Snapshot(), context.Cause(ctx)
}

// Also adds a host that is no part of the cluster to the machines, as their last.
func (o *Observer) Also(ctx context.Context, report Reporter, host clusterfile.Host) error {
	machines, err := o.open(ctx, []clusterfile.Host{host}, snapshot.Found)
	if err != nil {
		return err
	}
	o.machines = append(o.machines, machines[0])
	err = o.gather(ctx, report, machines[:1])
	o.identify()
	return err
}

// Inspect adds to what has been observed. What fails is in the snapshot.
func (o *Observer) Inspect(ctx context.Context, report Reporter, inquiry snapshot.Inquiry) (*snapshot.Snapshot, error) {
	if inquiry.Drift {
		o.examine(ctx)
	}
	if inquiry.Traffic {
		o.testTraffic(ctx, report)
		o.listIgnoredPolicies(ctx)
	}
	if inquiry.Data {
		o.checkData(ctx, report, inquiry.AwaitStarting)
	}
	if inquiry.Heartbeats != nil {
		o.listen(ctx, report, inquiry.Heartbeats)
	}
	if inquiry.Disks != nil {
		o.lookAtVolumes(ctx, inquiry.Disks)
	}
	if inquiry.Applications {
		o.readApplications(ctx)
	}
	o.surveyRemovals(ctx, inquiry.Removals)
	if inquiry.EtcdMembers && o.whole.Authority != nil {
		o.whole.Etcd.Members, o.whole.Etcd.Err = o.EtcdMembers(ctx)
		o.whole.Etcd.Listed = true
	}
	return o.Snapshot(), context.Cause(ctx)
}

// Refresh reads the API's Nodes again, through a leader that may be nil, and goes by a record that a run has made.
// It asks no machine.
func (o *Observer) Refresh(ctx context.Context, leader *Machine, record *records.Record) *snapshot.Snapshot {
	o.leader, o.whole.Record = leader, record
	for _, machine := range o.machines {
		machine.sync()
	}
	o.readNodes(ctx, leader != nil && leader.Power == infradriver.Running && leader.Serving(ctx))
	return o.Snapshot()
}

// Snapshot copies what has been observed. Its Nodes are in the order of Machines.
func (o *Observer) Snapshot() *snapshot.Snapshot {
	snap := o.whole
	for _, machine := range o.machines {
		node := machine.Node
		if snap.Nodes = append(snap.Nodes, &node); machine == o.leader {
			snap.Leader = &node
		}
	}
	return &snap
}

// Machines returns those that have been opened.
func (o *Observer) Machines() []*Machine { return o.machines }

// Drop stops observing a machine that has left the cluster.
func (o *Observer) Drop(gone *Machine) {
	gone.Disconnect()
	o.machines = slices.DeleteFunc(slices.Clone(o.machines), func(m *Machine) bool { return m == gone })
}

// Close ends the connections to the API servers. The driver stays open.
func (o *Observer) Close() {
	for _, machine := range o.machines {
		machine.Disconnect()
	}
}

func (o *Observer) those(test func(*Machine) bool) []*Machine {
	return slices.DeleteFunc(slices.Clone(o.machines), func(m *Machine) bool { return !test(m) })
}

// each works on the machines side by side.
func each(machines []*Machine, do func(int, *Machine)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, machine := range machines {
		group.Go(func() error { do(i, machine); return nil })
	}
	_ = group.Wait() // each machine has its own errors
}
