// Package upgrade takes running nodes to other versions and kubeadm settings. It also restores a lost static pod.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/operations/backup"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/remove"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

// Steps have the whole change in its order. A node that fails in its turn ends it.
func Steps(_ context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	changing := state.Those(func(m *run.Member) bool { return m.Upgrade != nil })
	if state.Record().Rollout == nil && len(changing) == 0 && state.Record().Secrets != records.Encrypting {
		return nil, nil
	}
	// The kubelets come first, since a master may verify them from its turn on.
	steps := run.Steps{run.On(prepareCluster, state.Leader), run.On(kubeletCert, changing...)}
	// No API server restarts once kube-proxy's pods are being replaced: a node without one would go on sending to it.
	last := run.Steps{run.On(regatherSteps, state.Leader), run.On(encryptSecrets, state.Leader), run.On(clusterSteps, state.Leader)}
	if task.Planning() { // which need not wait for turns
		return slices.Concat(steps, run.Steps{run.On(turnSteps, changing...)}, last), nil
	}
	for _, masters := range []bool{true, false} {
		turns := map[int][]*run.Member{}
		for _, member := range changing {
			if member.Host.IsMaster() == masters {
				turns[member.Upgrade.Turn] = append(turns[member.Upgrade.Turn], member)
			}
		}
		for _, number := range slices.Sorted(maps.Keys(turns)) {
			steps = append(steps, run.On(turnSteps, turns[number]...))
		}
	}
	return append(steps, last...), nil
}

func kubeletCert(context.Context, *run.Task) (run.Steps, error) {
	return run.Steps{controlplane.KubeletCertStep()}, nil
}

// prepareCluster backs the cluster up before its versions change, and forgets the nodes that are gone, for which the others would wait.
func prepareCluster(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	if task.State().Plan.Hardens {
		steps.Note(plan.Alter, "turn on the safe defaults: encrypted Secrets, an audit log, verified kubelets, no profiling, and anonymous requests only for health")
	}
	if task.State().Record().Rollout.IsNewUpgrade() {
		steps.Add("back up the cluster", func(ctx context.Context) error { return backUp(ctx, task) })
	}
	return append(steps, remove.Dead(task)...), nil
}

// backUp stores the record that names the new version only once the backup is safe.
func backUp(ctx context.Context, task *run.Task) error {
	state := task.State()
	if err := awaitMasters(ctx, task, nil); err != nil {
		return fmt.Errorf("%w\nan upgrade starts from a healthy control plane: repair it with `slipway apply` and the base that the cluster has", err)
	}
	if unfinished, err := controlplane.ConfigurationLeft(ctx, task); err != nil {
		return err
	} else if unfinished {
		return errors.New("the cluster is half installed: finish that with the base that it began with")
	}
	if err := os.MkdirAll(state.Settings.BackupDir, 0o700); err != nil {
		return err
	}
	// An upgrade leaves the volumes alone, so going back must not undo what is written to them meanwhile.
	saved := backup.Backup{Stem: filepath.Join(state.Settings.BackupDir, backup.UpgradeStem(state.Record().Name, state.Record().Rollout.From, time.Now()))}
	if err := saved.Write(ctx, task); err != nil {
		return err
	}
	if err := backup.PruneUpgrades(saved.Path, state.Record().Name); err != nil {
		task.Warn("earlier upgrades' backups stay: " + err.Error())
	}
	return task.UpdateRecord(ctx, func(record *records.Record) { record.Rollout.Backup = saved.Path })
}
