package phases

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// PrepareUpgrade backs the cluster up before its versions change, and forgets the nodes that are
// gone, for which the others would wait.
func (builtin) PrepareUpgrade() Phase {
	return withChores(
		Phase{Name: prepareUpgradeName, Nodes: leadsUpgrade, Waits: hookNames(clusterfile.PreUpgrade, clusterfile.PreScaleUp)},
		func(_ context.Context, task *run.Task) (work chores, _ error) {
			state := task.Cluster()
			if state.Record.Rollout.IsNewUpgrade() {
				work.add("back up the cluster", func(ctx context.Context) error { return backUpForUpgrade(ctx, task) })
			}
			return append(work, earlyEvictions(task)...), nil
		})
}

// backUpForUpgrade stores the record that names the new version only once the backup is safe.
func backUpForUpgrade(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if err := awaitMasters(ctx, task, nil); err != nil {
		return fmt.Errorf("%w\nan upgrade starts from a healthy control plane: mend it with `slipway apply` and the base that the cluster has", err)
	}
	if unfinished, err := configurationLeft(ctx, task); err != nil {
		return err
	} else if unfinished {
		return errors.New("the cluster is half installed: finish that with the base that it began with")
	}
	name := fmt.Sprintf("%s-%s-%s.tar.gz", state.Record.Name, state.Record.Rollout.From, time.Now().UTC().Format("20060102T150405Z"))
	path := filepath.Join(state.BackupDir, name)
	if err := os.MkdirAll(state.BackupDir, 0o700); err != nil {
		return err
	}
	if err := writeBackup(ctx, (*Task)(task), path); err != nil {
		return err
	}
	err := state.SaveRecord(ctx, task, func(record *records.Record) { record.Rollout.Backup = path })
	state.Record = state.SavedRecord() // every other node is waiting for this phase
	return err
}
