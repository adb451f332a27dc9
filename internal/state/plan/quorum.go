package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// recoveryCommand is the record's Request until the other nodes have followed.
const recoveryCommand = "restore --from"

// Recovery is the way back from a lost quorum.
type Recovery struct {
	// Plan has the chosen master lead. The masters that are out of reach are to be removed, and the others to join again.
	*Plan
	// Isolate is false once an earlier run has made the chosen master etcd's only member.
	Isolate bool
}

// MakeRecovery plans to go on with the data of the master that a user calls from. etcd's members must have been observed.
func MakeRecovery(file *clusterfile.Clusterfile, snap *snapshot.Snapshot, from string) (Recovery, error) {
	p, record := newPlanner(&desired.Cluster{File: file}, snap, Request{}), snap.Record
	switch {
	case record == nil:
		return Recovery{}, errors.New("no master with the cluster's record can be reached: see `slipway status`")
	case record.Restoring:
		return Recovery{}, records.ErrRestoring
	case record.Fixed.EtcdDataDir == "":
		return Recovery{}, errors.New("the cluster's etcd is external, so its majority does not depend on the masters")
	}
	masters := record.Masters()
	at := slices.IndexFunc(masters, func(master records.Node) bool { return master.Answers(from) })
	if at < 0 {
		return Recovery{}, problem.Invalid{Err: fmt.Errorf("the cluster has no master %q: see `slipway status`", from)}
	}
	p.Record, p.Leader = record, nil
	recovery, sound := Recovery{Plan: p.Plan, Isolate: !slices.ContainsFunc(snap.Nodes, func(n *snapshot.Node) bool { return n.Votes })}, 0
	for i, master := range masters {
		node := p.masterFor(master)
		if node.Facts != nil && node.Established() && node.Loss == "" && !master.Leaving {
			sound++
		}
		member := slices.ContainsFunc(snap.Etcd.Members, func(m etcd.Member) bool { return m.IsOn(master.Name, master.Addresses) })
		switch {
		case i == at:
			node.Intent, p.Leader = Keep, node
		case !node.IsNodeOf(record) && (recovery.Isolate || (snap.Etcd.Err == nil && !member)):
			node.Intent = Remove
		case recovery.Isolate && node.Started() && !master.Leaving:
			node.Intent = Rejoin
		}
	}
	switch chosen := p.Leader; {
	case chosen.Facts == nil:
		return recovery, fmt.Errorf("%s cannot be reached: name a master that runs", chosen.Label())
	case chosen.Loss != "" || !chosen.Established() || !chosen.HasCA || masters[at].Leaving:
		return recovery, fmt.Errorf("%s has no data to go on with (%s): name another master, or restore a backup",
			chosen.Label(), cmp.Or(string(chosen.Loss), "it is not a whole member of the cluster"))
	case !recovery.Isolate && (!chosen.Votes || (len(p.With(Remove)) == 0 && (record.Request == nil || record.Request.Command != recoveryCommand))):
		return recovery, errors.New("etcd has its majority, so there is nothing to recover: `slipway apply` repairs masters, and `slipway scale-down` removes them")
	case recovery.Isolate && 2*sound > len(masters):
		return recovery, errors.New("most masters run and have their data, so the majority can come back without giving any up: see `slipway status`, and run `slipway apply`")
	}
	return recovery, nil
}

// masterFor returns the plan's node for one of the record, which gets one if no machine was found.
func (p *planner) masterFor(master records.Node) *Node {
	if i := slices.IndexFunc(p.Nodes, func(n *Node) bool { return n.Name == master.Name }); i >= 0 {
		p.Nodes[i].Addresses = master.Addresses
		return p.Nodes[i]
	}
	host := clusterfile.Host{Name: master.Name, Roles: master.Roles}
	p.Nodes = append(p.Nodes, &Node{Node: &snapshot.Node{Host: host, Name: host.Name, Source: snapshot.Recorded, Power: infradriver.Absent}, Work: Work{Intent: Ignore}})
	return p.Nodes[len(p.Nodes)-1]
}

// GiveUp returns the record without the named nodes, which keep what was installed on them.
func GiveUp(record *records.Record, names []string, now time.Time) (*records.Record, error) {
	applied, err := record.Applied()
	if err != nil {
		return nil, err
	}
	rest := clusterfiles.Without(applied, records.HostsNamed(record.Nodes, names).Has)
	next := *record
	next.Request = &records.Request{Command: recoveryCommand}
	next.Nodes, next.Pending = slices.Clone(record.Nodes), slices.Clone(record.Pending)
	for _, name := range names {
		next.Remove(name, false)
	}
	if next.History, err = historySince(record, rest, now); err != nil {
		return nil, err
	}
	text, err := rest.Redacted()
	next.Clusterfile = string(text)
	return &next, err
}
