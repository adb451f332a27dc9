package processor

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/slipway/slipway/internal/operations/backup"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Snapshot is one of etcd, which a master has taken on the schedule of spec.backup.
type Snapshot struct {
	Name  string    `json:"name"`
	Node  string    `json:"node"`
	Time  time.Time `json:"time"`
	Bytes int64     `json:"bytes"`
}

// Snapshots lists those on a cluster's masters, the newest first. It needs no API. file need have only a name.
func Snapshots(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]Snapshot, error) {
	s, _, err := look(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer s.end()
	found, err := backup.Snapshots(ctx, s.task())
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	snapshots := []Snapshot{}
	for _, each := range found {
		snapshots = append(snapshots, Snapshot{each.Name, each.On.NameOrLabel(), each.Time, each.Bytes})
	}
	return snapshots, nil
}

// RestoreSnapshot is [Restore] for one of the [Snapshots], onto the hosts that the cluster has now. The volumes stay
// as they are. file gives only the logins and secrets.
func RestoreSnapshot(ctx context.Context, file *clusterfile.Clusterfile, name string, opts Options) (*Result, error) {
	opts, logOut := sharingLogins(opts)
	defer logOut()
	fetch := &backup.Fetch{Name: name, Path: filepath.Join(home.Find(opts.Home).Cache(), "restore", file.Metadata.Name+".tar.gz"), Resumable: !opts.DryRun}
	live, err := fetchSnapshot(ctx, file, fetch, opts)
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(fetch.Path) }()
	opts.key = fetch.Key
	saved, err := backupfile.RecordIn(fetch.Path, backupfile.Keys{Key: fetch.Key})
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	then, err := completed(saved, file, "a snapshot")
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	now, err := completed(live, file, "its record")
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	then.Spec.Hosts, then.Spec.SSH, then.Spec.API, then.Spec.Backup = now.Spec.Hosts, now.Spec.SSH, now.Spec.API, now.Spec.Backup
	return Restore(ctx, then, fetch.Path, opts)
}

// fetchSnapshot returns the cluster's present record.
func fetchSnapshot(ctx context.Context, file *clusterfile.Clusterfile, fetch *backup.Fetch, opts Options) (*records.Record, error) {
	// A dry run checks the snapshot too.
	opts.DryRun = false
	ctx, s, err := begin(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()
	if err := s.run(ctx, snapshotPhases(fetch)); err != nil {
		return nil, err
	}
	return s.state.Record(), nil
}
