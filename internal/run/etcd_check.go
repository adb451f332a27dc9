package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/records"
)

// CheckEtcd has each member that serves read all its data, and compares the results. It gives those
// that fail a Loss, and another Leader if need be. What no Loss describes comes back as problems.
func (c *Cluster) CheckEtcd(ctx context.Context, record *records.Record) Problems {
	masters := slices.DeleteFunc(c.All(), func(m *Member) bool { return !m.votes || !m.Established() })
	if record == nil || record.Fixed.EtcdDataDir == "" || len(masters) == 0 {
		return nil
	}
	clients, statuses := make([]*etcd.Client, len(masters)), make([]etcd.Status, len(masters))
	digests, failures := make([]etcd.Digest, len(masters)), make([]error, len(masters))
	forEach(masters, func(i int, master *Member) {
		// Without credentials, which a run issues again, there is nothing to ask with.
		if client, err := c.Etcd(master); err == nil {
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
	var problems Problems
	forEach(masters, func(i int, master *Member) {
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
			master.Loss, master.votes = "etcd's data differs from that of the other masters", false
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
	c.chooseLeader()
	return problems
}

// AwaitStartingEtcd gives an etcd that is just starting, beside a majority that serves, the time to
// show whether its data is of use.
func (c *Cluster) AwaitStartingEtcd(ctx context.Context, task *Task, record *records.Record) {
	starting := slices.DeleteFunc(slices.Clone(c.Members), func(m *Member) bool {
		return m.votes || m.Err != nil || !m.returnsByItself() || !m.Has(staticpod.Etcd.Manifest()) || !m.Facts.Units[install.KubeletUnit].Active
	})
	if record == nil || record.Fixed.EtcdDataDir == "" || !c.Leader.votes {
		return
	}
	forEach(starting, func(_ int, master *Member) {
		if client, err := c.Etcd(master); err == nil {
			defer client.Close()
			task.Await("waiting for etcd on " + master.Label())
			_ = master.awaitVerdict(ctx, client, record.Fixed.EtcdDataDir) // a later phase may repair what keeps it down
		}
	})
}

// awaitVerdict tells a member that was only restarting from one that its data has brought down.
func (m *Member) awaitVerdict(ctx context.Context, client *etcd.Client, dataDir string) (last error) {
	const patience = 45 * time.Second
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (_ bool, err error) {
		if m.Loss, err = etcd.InspectDisk(ctx, m.Node, dataDir); err != nil || m.Loss != "" {
			m.votes = false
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

// forEach works on all members at once.
func forEach(members []*Member, do func(int, *Member)) {
	var working sync.WaitGroup
	for i, member := range members {
		working.Go(func() { do(i, member) })
	}
	working.Wait()
}
