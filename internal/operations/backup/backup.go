// Package backup takes a cluster's backup. Package backupfile has its format.
package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/operator/agekeys"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Backup is one that is to be written to a local file.
type Backup struct {
	// Path is the file's. If it is empty, that is Stem with the usual extension.
	Path, Stem string
	Volumes    bool
	// PassphraseFile, if it is set, takes the place of the cluster's recipients or passphrase.
	PassphraseFile string

	// Write sets the rest. Lacking are the volumes that are not in the file, and Unreachable tells of those that should be.
	Encrypted   bool
	Stored      []corev1.PersistentVolume
	Held        []backupfile.VolumeSet
	Lacking     plan.Coverage
	Unreachable problem.List
}

// Steps find a cluster and write its backup. They change nothing in the cluster.
func (b *Backup) Steps(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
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
	steps.Add("", func(ctx context.Context) error { return b.Write(ctx, task) })
	return steps, health.Backup(snap)
}

// protection goes by the record, since a Clusterfile may name a recipient who has been dropped. That
// file counts only where the backup would otherwise not be encrypted.
func (b *Backup) protection(state *run.State) (protection backupfile.Protection, err error) {
	settings := state.File.Spec.Backup
	switch applied, err := state.Record().Applied(); {
	case b.PassphraseFile != "":
		settings = clusterfile.Backup{PassphraseFile: b.PassphraseFile}
	case err == nil && applied.Spec.Backup.Encrypts():
		settings = clusterfiles.BackupOf(applied, state.File)
	case err != nil && !settings.Encrypts():
		return protection, fmt.Errorf("%w\nso it is not known for whom backups are encrypted: pass --passphrase-file", err)
	}
	if protection.Passphrase, err = settings.Passphrase(); err != nil {
		return protection, fmt.Errorf("the backup is to be encrypted: %w", err)
	}
	protection.Recipients, err = agekeys.Recipients(settings.Recipients)
	return protection, err
}

// Write saves the cluster as it is now, with the record that its etcd holds.
func (b *Backup) Write(ctx context.Context, task *run.Task) error {
	state := task.State()
	protection, err := b.protection(state)
	if err != nil {
		return err
	}
	b.Path, b.Encrypted = cmp.Or(b.Path, b.Stem+protection.Extension()), protection.Encrypts()
	target, err := backupfile.NewTarget(b.Path, state.Record(), protection)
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
	return guard.WriteBackup(ctx, task, target, sources, func(stored []corev1.PersistentVolume) (backupfile.Volumes, error) {
		return b.chooseVolumes(ctx, task, stored)
	})
}
