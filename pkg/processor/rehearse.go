package processor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/image/bundle"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/twin"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Rehearsal says what [Rehearse] is to try.
type Rehearsal struct {
	// Archives, if there are any, are the only source of the Clusterfile's images.
	Archives []string
	// Backup, if it is set, is restored before the Clusterfile is applied. Its own images come from the store.
	Backup string
	// Keep leaves the twin, for [Exec] and [Reset].
	Keep bool
	// Check, which may be nil, is given the path of a kubeconfig that works until it returns.
	Check func(ctx context.Context, kubeconfig string) error
}

// Verdict is the result of a rehearsal.
type Verdict struct {
	// Name is the twin's.
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// FailedAt is archive, restore, apply or command, and Failure says why. Both are empty if it has passed.
	FailedAt string `json:"failedAt"`
	Failure  string `json:"failure"`
	// Differences tell what the twin could not have of the real cluster.
	Differences []string `json:"differences"`
	Kept        bool     `json:"kept"`
}

// The values of Verdict.FailedAt.
const (
	stageArchive = "archive"
	stageRestore = "restore"
	stageApply   = "apply"
	stageCommand = "command"
)

// Rehearse applies a Clusterfile to a twin in containers that has no way out, and removes that. It contacts
// none of the file's hosts. A rehearsal that fails is not an error; one that cannot be held, or is cancelled, is.
func Rehearse(ctx context.Context, file *clusterfile.Clusterfile, trial Rehearsal, opts Options) (_ *Verdict, err error) {
	if opts.DryRun {
		return nil, noDryRun()
	}
	before, after, err := twinsOf(file, trial.Backup, opts)
	if err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	verdict, dir := &Verdict{Name: after.File.Metadata.Name, Differences: append([]string{}, after.Differences...)}, home.Find(opts.Home)
	unlock, err := lock.Local(dir.Lock(verdict.Name + ".rehearsal"))
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	defer unlock()
	scratch := filepath.Join(dir.Cache(), "rehearsals", verdict.Name)
	// All that is asked about is the twin's.
	opts.twin, opts.Driver, opts.Source, opts.Kubeconfig = true, nil, "", filepath.Join(scratch, "kubeconfig")
	opts.Confirm, opts.ConfirmObjects = Agree, func(context.Context, []Object) error { return nil }
	opts.KeepOnFailure, opts.Revert, opts.NoWait, opts.backups = true, true, false, scratch
	if err := claimTwin(ctx, verdict.Name, scratch, opts); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	verdict.FailedAt, err = rehearse(ctx, file, before, after, trial, filepath.Join(scratch, "images"), opts)
	if verdict.Passed, verdict.Kept = err == nil, trial.Keep && verdict.FailedAt != stageArchive; err != nil {
		verdict.Failure = err.Error()
	}
	if !verdict.Kept {
		if err := removeTwin(context.WithoutCancel(ctx), verdict.Name, opts); err != nil {
			return nil, &Error{Code: CodeFailed, Err: fmt.Errorf("%w\nremove the twin with `slipway reset --cluster %s`", err, verdict.Name)}
		}
	}
	if ctx.Err() != nil {
		return nil, refusal(ctx, "", context.Cause(ctx))
	}
	return verdict, nil
}

// twinsOf returns the twin of the backup's cluster, or nil without one, and that of the file. They have the same nodes.
func twinsOf(file *clusterfile.Clusterfile, backup string, opts Options) (before, after *twin.Twin, err error) {
	var record *records.Record
	if backup != "" {
		if record, err = backupfile.RecordIn(backup, opts.backupKeys(file.Spec.Backup)); err != nil {
			return nil, nil, err
		} else if record.Name != file.Metadata.Name {
			return nil, nil, fmt.Errorf("%s is a backup of cluster %s, not of %s", backup, record.Name, file.Metadata.Name)
		} else if record.Fixed.EtcdDataDir == "" {
			return nil, nil, fmt.Errorf("%s has no data to rehearse on, since the cluster's etcd is external", backup)
		}
	}
	if after, err = twin.Of(file, file, record); err != nil || record == nil {
		return nil, after, err
	}
	then, err := record.Applied()
	if err != nil {
		return nil, nil, err
	}
	// Only the user's own file says which of their files and variables are read.
	then.Spec.SecretEnv, then.Spec.Files = file.Spec.SecretEnv, file.Spec.Files
	if then, err = clusterfiles.CompletedBy(then, file); err != nil {
		return nil, nil, err
	}
	then.Spec.Engine, then.Spec.Backup = file.Spec.Engine, file.Spec.Backup
	before, err = twin.Of(then, file, record)
	return before, after, err
}

// claimTwin removes the twin of an earlier rehearsal, and refuses a real cluster of that name.
func claimTwin(ctx context.Context, name, scratch string, opts Options) error {
	dir := home.Find(opts.Home)
	known, err := knownClusters(ctx, opts)
	if err != nil {
		return err
	}
	if note, err := dir.ReadNote(name); slices.Contains(known, name) && (err != nil || !note.Twin || note.Clusterfile != "") {
		return refusal(ctx, "", fmt.Errorf("there is a cluster named %s, which no rehearsal on this machine has made: reset it, or rename the other", name))
	} else if slices.Contains(known, name) {
		if err := removeTwin(ctx, name, opts); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o700), dir.WriteNote(name, home.Note{Twin: true})); err != nil {
		return refusal(ctx, "", err)
	}
	return nil
}

func removeTwin(ctx context.Context, name string, opts Options) error {
	opts.SkipHooks = true
	if _, err := Reset(ctx, &clusterfile.Clusterfile{Metadata: clusterfile.Metadata{Name: name}}, opts); err != nil {
		return err
	}
	return home.Find(opts.Home).RemoveNote(name)
}

// rehearse returns the stage that has failed.
func rehearse(ctx context.Context, file *clusterfile.Clusterfile, before, after *twin.Twin, trial Rehearsal, emptyStore string, opts Options) (string, error) {
	applying := opts
	for _, path := range trial.Archives {
		applying.store = emptyStore
		opts.emit(Event{Kind: EventStep, Phase: "Archive", Message: "load " + path + " into an empty store"})
		if err := loadArchive(ctx, emptyStore, path); err != nil {
			return stageArchive, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(trial.Archives) > 0 {
		if err := checkNodeImages(emptyStore, file); err != nil {
			return stageArchive, err
		}
	}
	if opts.appsHaveRun = true; before != nil {
		if _, err := Restore(ctx, before.File, trial.Backup, opts); err != nil {
			return stageRestore, err
		}
	}
	if _, err := Apply(ctx, after.File, applying); err != nil {
		return stageApply, err
	}
	if trial.Check != nil {
		if err := withTunnel(ctx, after.File, opts, trial.Check); err != nil {
			return stageCommand, err
		}
	}
	return "", nil
}

func loadArchive(ctx context.Context, storeDir, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	store, err := image.Open(storeDir)
	if err != nil {
		return err
	}
	_, err = archive.Load(ctx, store, file, "")
	return err
}

// checkNodeImages is for a file of containers, whose twin takes these from the engine.
func checkNodeImages(storeDir string, file *clusterfile.Clusterfile) error {
	store, err := image.Open(storeDir)
	if err != nil {
		return err
	}
	for _, ref := range bundle.NodeImages(file) {
		name, err := engine.StoredName(ref)
		if err == nil {
			_, err = store.Stat(name)
		}
		if err != nil {
			return fmt.Errorf("the archive lacks the node image %s: make it with `slipway image save -f`", ref)
		}
	}
	return nil
}
