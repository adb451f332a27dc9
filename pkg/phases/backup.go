package phases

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
	"github.com/slipway/slipway/internal/operations/backup/backupfile"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// Backup finds a cluster and writes its backup to a local file. It changes nothing in the cluster.
func (builtin) Backup(path string) Phase {
	var target *backupfile.Target
	return Phase{
		Name: "Backup",
		Left: func(ctx context.Context, public *Task) (_ []string, err error) {
			state := public.inner().Cluster()
			name := state.File.Metadata.Name
			switch err = surveyForBackup(ctx, public.inner()); {
			case err != nil:
				return nil, err
			case !slices.ContainsFunc(state.All(), state.Holds):
				return nil, fmt.Errorf("%w named %s", run.ErrNoCluster, name)
			case state.Record == nil && state.CheckData(nil) != nil:
				return nil, state.CheckData(nil)
			case state.Record != nil && state.Record.Restoring:
				return nil, records.ErrRestoring
			case state.DataLost() != nil && !state.Leader.Salvageable():
				return nil, state.DataLost()
			case state.Record == nil || state.Authority == nil || !state.Leader.Established():
				return nil, fmt.Errorf("no running master of cluster %s has a usable CA and a finished control plane: see `slipway status`", name)
			}
			target, err = backupfile.NewTarget(path, state.Record)
			return []string{"write " + path}, err
		},
		Do: func(ctx context.Context, task *Task) error { return backUpTo(ctx, task.inner(), target) },
	}
}

// surveyForBackup also has etcd's members compare their data, since only that finds damage within a
// value. Two cannot outvote each other, and a damaged one would exit for nothing.
func surveyForBackup(ctx context.Context, task *run.Task) (err error) {
	state := task.Cluster()
	if state.Record, err = state.Survey(ctx, task); err != nil || state.Record == nil || len(state.Record.Masters()) <= 2 {
		return err
	}
	if problems := state.CheckEtcd(ctx, state.Record); len(problems) > 0 {
		task.Warn(problems.Error())
	}
	return nil
}

// writeBackup saves the cluster as it is now, with the record that its etcd holds.
func writeBackup(ctx context.Context, public *Task, path string) error {
	target, err := backupfile.NewTarget(path, public.inner().Cluster().Record)
	if err != nil {
		return err
	}
	return backUpTo(ctx, public.inner(), target)
}

func backUpTo(ctx context.Context, task *run.Task, target *backupfile.Target) error {
	state := task.Cluster()
	task.Await("write the backup " + target.Path())
	if state.Record.Fixed.EtcdDataDir == "" {
		task.Warn("the cluster's etcd is external, so the backup has its keys and its record but none of its data: take a snapshot of that etcd too")
	}
	unusable := func(m *run.Member) bool { return m.Loss != "" && !m.Salvageable() }
	for _, master := range state.All() {
		if unusable(master) {
			task.Warn("the backup is not from " + master.Label() + ": " + string(master.Loss))
		}
	}
	masters := slices.DeleteFunc(state.All(), func(m *run.Member) bool { return m.Node == nil || m.Client == nil || unusable(m) })
	sources := make([]backupfile.Source, len(masters))
	var asking sync.WaitGroup
	for i, master := range masters {
		asking.Go(func() { sources[i] = backupSource(ctx, task.For(master)) })
	}
	asking.Wait()
	return target.Write(ctx, sources, task.Warn)
}

// backupSource takes the keys, the record and the data all from the task's master, so that they belong together.
func backupSource(ctx context.Context, task *run.Task) backupfile.Source {
	state, master := task.Cluster(), task.Member()
	source, dataDir := backupfile.Source{Name: master.Label()}, state.Record.Fixed.EtcdDataDir
	snapshot := func(ctx context.Context, w io.Writer) error {
		return etcd.SnapshotFromDisk(ctx, master.Node, dataDir, w)
	}
	if dataDir == "" {
		source.Current, snapshot = true, func(context.Context, io.Writer) error { return nil }
	} else if client, err := state.Etcd(master); err == nil {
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
	client, err := task.Cluster().Etcd(task.Member())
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
	state, master := task.Cluster(), task.Member()
	contents.Created, contents.Record = time.Now().Truncate(time.Second), state.Record
	if current && master.Serving(ctx) {
		// The run's own record may name an upgrade that has not begun. Otherwise it is as good.
		if stored, err := records.FromSecret(ctx, master.Client); stored != nil && stored.UID == state.Record.UID {
			contents.Record = stored
		} else if err != nil && state.Record.Rollout.IsNewUpgrade() {
			return contents, err
		}
	}
	known, err := facts.Gather(ctx, task.Node(), facts.Questions{Contents: []string{apiServer, withdrawn}})
	if err != nil {
		return contents, err
	}
	load := pki.LoadAuthority
	if contents.ExternalEtcd = state.Record.Fixed.EtcdDataDir == ""; contents.ExternalEtcd {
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
