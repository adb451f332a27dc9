package backup

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
)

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
