package backup

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed snapshots.sh
var snapshotsScript string

// Snapshot is one that a master has taken on its schedule.
type Snapshot struct {
	Name  string
	Time  time.Time
	Bytes int64
	On    *observe.Machine
}

// Snapshots lists those of all masters that answer, the newest first.
func Snapshots(ctx context.Context, task *run.Task) (all []Snapshot, _ error) {
	for _, master := range task.State().Observer.Machines() {
		if !master.Host.IsMaster() || !master.Holds() {
			continue
		} else if master.Facts == nil {
			task.Warn(master.Label() + " cannot be reached, so its snapshots are left out")
			continue
		}
		output, err := command.Output(ctx, master.Logged(task), infradriver.Script("list-snapshots", snapshotsScript, install.SnapshotsDir))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", master.Label(), err)
		}
		for line := range strings.Lines(output) {
			found, seconds := Snapshot{On: master}, int64(0)
			if _, err := fmt.Sscan(line, &seconds, &found.Bytes, &found.Name); err == nil {
				found.Time = time.Unix(seconds, 0).UTC()
				all = append(all, found)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Snapshot) int { return b.Time.Compare(a.Time) })
	return all, nil
}

// Fetch makes a backup of a snapshot and of its master's keys, for a restore.
type Fetch struct {
	Name, Path string
	// Resumable leaves that on the master too, since the restore will remove the keys.
	Resumable bool
	// Key opens it, and is stored nowhere but on that master.
	Key *age.HybridIdentity
}

// Steps find the snapshot and write the backup.
func (f *Fetch) Steps(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	snap, err := task.Observe(ctx, observe.Scope{})
	if err != nil {
		return nil, err
	} else if snap.Record == nil {
		return nil, errors.New("no master with the cluster's record can be reached: see `slipway status`")
	}
	task.Adopt(plan.KeepAll(state.File, snap))
	all, err := Snapshots(ctx, task)
	i := slices.IndexFunc(all, func(s Snapshot) bool { return s.Name == f.Name })
	if err != nil || i < 0 {
		return nil, cmp.Or(err, fmt.Errorf("no master has the snapshot %q: see `slipway backup list`", f.Name))
	}
	master := state.Those(func(m *run.Member) bool { return m.Machine == all[i].On })[0]
	steps.Add("", func(ctx context.Context) error {
		task.Await("fetch " + f.Name + " from " + master.Label())
		return f.fetch(ctx, task.For(master))
	})
	return steps, os.MkdirAll(filepath.Dir(f.Path), 0o700)
}

func (f *Fetch) fetch(ctx context.Context, task *run.Task) (err error) {
	onMaster, record := path.Join(install.SnapshotsDir, f.Name), task.State().Record()
	whole, keyPath := onMaster+".restoring", onMaster+".key.restoring"
	if record.Restoring {
		text, _ := command.Output(ctx, task.Member().Conn(), infradriver.Command{Argv: []string{"cat", keyPath}}) // an earlier attempt may have been of another
		if f.Key, err = age.ParseHybridIdentity(text); err == nil {
			return command.Download(ctx, task.Node(), whole, f.Path)
		}
	}
	if f.Key, err = age.GenerateHybridIdentity(); err != nil {
		return err
	}
	err = backupfile.WriteScratch(ctx, f.Path, record, backupfile.Source{Read: func(ctx context.Context, w io.Writer) (backupfile.Contents, error) {
		contents, err := readForBackup(ctx, task, false)
		if err != nil {
			return contents, err
		}
		if contents.Created, err = command.Modified(ctx, task.Node(), onMaster); err != nil {
			return contents, err
		}
		return contents, task.Node().Run(ctx, infradriver.Command{Argv: []string{"cat", onMaster}, Stdout: w})
	}}, f.Key.Recipient())
	if err != nil {
		return fmt.Errorf("%s cannot be restored: %w", f.Name, err)
	} else if !f.Resumable {
		return nil
	}
	if err := command.Upload(ctx, task.Node(), f.Path, whole); err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, infradriver.NewFile(keyPath, 0o600, []byte(f.Key.String())))
}
