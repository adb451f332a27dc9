package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
)

// checkData gives a Loss to the masters whose etcd cannot read its data, or holds other data than the rest.
func (o *Observer) checkData(ctx context.Context, report Reporter, awaitStarting bool) {
	record := o.whole.Record
	if record == nil || record.Fixed.EtcdDataDir == "" || record.Restoring {
		return
	}
	if o.whole.Err != nil {
		o.traceUnanswered(ctx, record.Fixed.EtcdDataDir)
		return
	}
	if awaitStarting && o.leader.Votes {
		o.awaitStartingEtcd(ctx, report, record.Fixed.EtcdDataDir)
	}
	if o.whole.Etcd.Problems = o.compareData(ctx, record); slices.ContainsFunc(o.machines, func(m *Machine) bool { return m.Loss != "" }) {
		o.chooseLeader(ctx)
	}
}

// traceUnanswered replaces an error of the API servers with its cause, if the etcd of each has lost its data.
func (o *Observer) traceUnanswered(ctx context.Context, dataDir string) {
	failing := o.those(func(m *Machine) bool { return m.Served.Err != nil })
	if !slices.ContainsFunc(failing, func(m *Machine) bool { return errors.Is(o.whole.Err, m.Served.Err) }) {
		return
	}
	o.findLosses(ctx, failing, dataDir)
	if !slices.ContainsFunc(failing, func(m *Machine) bool { return m.Loss == "" }) {
		o.whole.Err = nil
		o.chooseLeader(ctx)
	}
}

// compareData has each member that serves read all its data. What no Loss describes comes back as problems.
func (o *Observer) compareData(ctx context.Context, record *records.Record) problem.List {
	masters := o.those(func(m *Machine) bool { return m.Votes && m.Established() })
	clients, statuses := make([]*etcd.Client, len(masters)), make([]etcd.Status, len(masters))
	digests, failures := make([]etcd.Digest, len(masters)), make([]error, len(masters))
	each(masters, func(i int, master *Machine) {
		// Without credentials, which a run issues again, there is nothing to ask with.
		if client, err := o.Etcd(master); err == nil {
			clients[i] = client
			statuses[i], failures[i] = client.Status(ctx)
		}
	})
	var common int64
	for _, status := range statuses {
		if status.Revision > 0 && (common == 0 || status.Revision < common) {
			common = status.Revision
		}
	}
	var problems problem.List
	each(masters, func(i int, master *Machine) {
		if clients[i] == nil {
			return
		}
		defer clients[i].Close()
		if failures[i] == nil {
			digests[i], failures[i] = clients[i].Digest(ctx, statuses[i], common)
		}
		if failures[i] != nil && master.Loss == "" {
			failures[i] = master.awaitVerdict(ctx, clients[i], record.Fixed.EtcdDataDir)
		}
	})
	wrong, split := etcd.Outvoted(digests, len(record.Masters()))
	for i, master := range masters {
		if slices.Contains(wrong, i) {
			master.Loss, master.Votes = "etcd's data differs from that of the other masters", false
		} else if failures[i] != nil && master.Loss == "" {
			problems.Addf(master.Label(), "etcd does not read its data: %v", failures[i])
		}
	}
	if split {
		problems.Addf("", "etcd's members hold different data, and no majority tells which is right: go back to a backup with `slipway restore`")
	}
	for alarm, cure := range map[string]string{
		"NOSPACE": "its database is full: compact and defragment it with etcdctl, and run `etcdctl alarm disarm`",
		"CORRUPT": "it has found damaged data: go back to a backup with `slipway restore`",
	} {
		if slices.ContainsFunc(statuses, func(s etcd.Status) bool { return slices.Contains(s.Alarms, alarm) }) {
			problems.Addf("", "etcd takes no writes, because %s", cure)
		}
	}
	return problems
}

// awaitStartingEtcd waits for each etcd that is just starting, beside a majority that serves.
func (o *Observer) awaitStartingEtcd(ctx context.Context, report Reporter, dataDir string) {
	starting := o.those(func(m *Machine) bool {
		return !m.Votes && !m.goes && m.Err == nil && m.ReturnsByItself() && m.Has(staticpod.Etcd.Manifest()) && m.RunsKubelet()
	})
	for _, master := range starting {
		report.Await("waiting for etcd on " + master.Label())
	}
	o.findLosses(ctx, starting, dataDir)
}

// findLosses waits until each master's etcd serves or has a Loss. What else keeps one down is for others to report or repair.
func (o *Observer) findLosses(ctx context.Context, masters []*Machine, dataDir string) {
	each(masters, func(_ int, master *Machine) {
		if client, err := o.Etcd(master); err == nil {
			defer client.Close()
			_ = master.awaitVerdict(ctx, client, dataDir)
		}
	})
}

// awaitVerdict tells a member that was only restarting from one that its data has brought down.
func (m *Machine) awaitVerdict(ctx context.Context, client *etcd.Client, dataDir string) (last error) {
	const patience = 45 * time.Second
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (_ bool, err error) {
		if m.Loss, err = etcd.InspectDisk(ctx, m.Conn(), dataDir); err != nil || m.Loss != "" {
			m.Votes = false
			return true, err
		}
		quick, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		var status etcd.Status
		if status, last = client.Status(quick); last == nil {
			_, last = client.Digest(ctx, status, status.Revision)
		}
		return last == nil, nil
	})
	if wait.Interrupted(err) && last != nil {
		return fmt.Errorf("after %s: %w", patience, last)
	}
	return err
}
