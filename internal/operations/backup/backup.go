// Package backup takes a cluster's backup. Package backupfile has its format.
package backup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// To finds a cluster and writes its backup to a local file. It changes nothing in the cluster.
func To(path string) run.Look {
	return func(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
		state := task.State()
		snap, err := task.Observe(ctx, observe.Scope{})
		// Only a comparison of the members finds damage within a value. Two cannot outvote each other, and a damaged one would exit for nothing.
		if err == nil && snap.Record != nil && len(snap.Record.Masters()) > 2 {
			snap, err = state.Observer.Inspect(ctx, task, snapshot.Inquiry{Data: true})
		}
		if err != nil {
			return nil, err
		} else if len(snap.Etcd.Problems) > 0 {
			task.Warn(snap.Etcd.Problems.Error())
		}
		task.Adopt(plan.KeepAll(state.File, snap))
		steps.Add("", func(ctx context.Context) error { return Write(ctx, task, path) })
		return steps, health.Backup(snap)
	}
}

// Write saves the cluster as it is now, with the record that its etcd holds.
func Write(ctx context.Context, task *run.Task, path string) error {
	state := task.State()
	target, err := backupfile.NewTarget(path, state.Record())
	if err != nil {
		return err
	}
	task.Await("write the backup " + target.Path())
	if state.Record().Fixed.EtcdDataDir == "" {
		task.Warn("the cluster's etcd is external, so the backup has its keys and its record but none of its data: take a snapshot of that etcd too")
	}
	unusable := func(m *run.Member) bool { return m.Loss != "" && !m.Salvageable() }
	for _, master := range state.Nodes {
		if unusable(master) {
			task.Warn("the backup is not from " + master.Label() + ": " + string(master.Loss))
		}
	}
	masters := slices.DeleteFunc(slices.Clone(state.Nodes), func(m *run.Member) bool { return m.Conn() == nil || m.Client == nil || unusable(m) })
	sources := make([]backupfile.Source, len(masters))
	var asking sync.WaitGroup
	for i, master := range masters {
		asking.Go(func() { sources[i] = backupSource(ctx, task.For(master)) })
	}
	asking.Wait()
	return guard.WriteBackup(ctx, task, target, sources)
}

// backupSource takes the keys, the record and the data all from the task's master, so that they belong together.
func backupSource(ctx context.Context, task *run.Task) backupfile.Source {
	state, master := task.State(), task.Member()
	source, dataDir := backupfile.Source{Name: master.Label()}, state.Record().Fixed.EtcdDataDir
	snapshot := func(ctx context.Context, w io.Writer) error {
		return etcd.SnapshotFromDisk(ctx, master.Conn(), dataDir, w)
	}
	if dataDir == "" {
		source.Current, snapshot = true, func(context.Context, io.Writer) error { return nil }
	} else if client, err := state.Observer.Etcd(master.Machine); err == nil {
		defer client.Close()
		// A learner gives no snapshot.
		if status, err := client.Status(ctx); err == nil && !status.Learner {
			source.Current, source.Revision = client.Health(ctx) == nil, status.Revision
			snapshot = func(ctx context.Context, w io.Writer) error { return snapshotOf(ctx, task, w) }
		}
	}
	source.Read = func(ctx context.Context, w io.Writer) (backupfile.Contents, error) {
		contents, err := readForBackup(ctx, task, source.Current)
		if err != nil {
			return contents, err
		}
		return contents, snapshot(ctx, w)
	}
	return source
}

func snapshotOf(ctx context.Context, task *run.Task, w io.Writer) error {
	client, err := task.State().Observer.Etcd(task.Member().Machine)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Snapshot(ctx, w)
}

// readForBackup goes by what the master runs, which the run's settings may be about to change.
// Without a current etcd, its API server would leave a request hanging.
func readForBackup(ctx context.Context, task *run.Task, current bool) (contents backupfile.Contents, err error) {
	apiServer, withdrawn := staticpod.APIServer.Manifest(), revision.Withdrawn(staticpod.APIServer)
	state, master := task.State(), task.Member()
	contents.Created, contents.Record = time.Now().Truncate(time.Second), state.Record()
	if current && master.Serving(ctx) {
		// The run's own record may name an upgrade that has not begun. Otherwise it is as good.
		if stored, err := records.FromSecret(ctx, master.Client); stored != nil && stored.UID == state.Record().UID {
			contents.Record = stored
		} else if err != nil && state.Record().Rollout.IsNewUpgrade() {
			return contents, err
		}
	}
	known, err := facts.Gather(ctx, task.Node(), facts.Questions{Contents: []string{apiServer, withdrawn}})
	if err != nil {
		return contents, err
	}
	load := pki.LoadAuthority
	if contents.ExternalEtcd = state.Record().Fixed.EtcdDataDir == ""; contents.ExternalEtcd {
		load = pki.LoadAuthorityWithoutEtcd
	}
	if contents.Authority, err = load(master.PKI()); err != nil {
		return contents, err
	}
	manifest, found := known.Contents[apiServer]
	if !found { // an upgrade was cut off
		manifest = known.Contents[withdrawn]
	}
	keys, err := backupfile.EncryptionPathInPod(manifest)
	if err != nil || keys == "" {
		return contents, err
	}
	if known, err = facts.Gather(ctx, task.Node(), facts.Questions{Contents: []string{keys}}); err != nil {
		return contents, err
	}
	if contents.Encryption = known.Contents[keys]; len(contents.Encryption) == 0 {
		return contents, fmt.Errorf("it lacks %s, without which the data cannot be read: put it back", keys)
	}
	return contents, nil
}
