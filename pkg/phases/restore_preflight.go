package phases

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// foresee makes a node look as Clear will leave it. So Preflight judges it as for a first install,
// while it is still whole.
func (r *restoration) foresee(state *run.Cluster, member *run.Member) {
	if !member.Installed(state.File.Metadata.Name) {
		return
	}
	if record := recordOn(state, member); record != nil {
		r.mutex.Lock()
		r.generation = max(r.generation, record.Generation)
		r.mutex.Unlock()
	}
	cleared := append(membershipPaths(state), install.RecordPath)
	goes := func(path string) bool {
		return slices.ContainsFunc(cleared, func(gone string) bool { return strings.HasPrefix(path+"/", gone+"/") })
	}
	maps.DeleteFunc(member.Facts.Files, func(path string, _ facts.File) bool { return goes(path) })
	maps.DeleteFunc(member.Facts.Contents, func(path string, _ []byte) bool { return goes(path) })
}

// preflight asks between Preflight's judgement and its first change.
func (r *restoration) preflight(plain Phase) Phase {
	phase := plain
	phase.Left = func(ctx context.Context, task *Task) ([]string, error) {
		left, err := plain.Left(ctx, task)
		if err != nil {
			return nil, err
		}
		if err := judgeSameNodes(r.installedFrom(task.inner().Cluster()), task.inner().Cluster().Record).Err(); err != nil {
			return nil, err
		}
		what := "restore the backup of " + r.archive.Created.Format(time.RFC3339)
		return append(left, what), r.inheritRecord(ctx, task.inner())
	}
	phase.Do = func(ctx context.Context, task *Task) error {
		if err := r.prepareDatabase(task.inner()); err != nil {
			return err
		}
		if len(r.replaced) > 0 {
			if err := r.confirm(ctx, r.replaced); err != nil {
				return err
			}
		}
		if err := plain.Do(ctx, task); err != nil {
			return err
		}
		return r.inheritRecord(ctx, task.inner())
	}
	return phase
}

func (r *restoration) prepareDatabase(task *run.Task) error {
	if r.archive.ExternalEtcd {
		return nil
	}
	task.Await("unpacking etcd's snapshot")
	if err := os.MkdirAll(filepath.Dir(r.scratch), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(r.scratch, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(r.archive.Snapshot(file), file.Close()); err != nil {
		return err
	}
	if err := etcd.Unbind(r.scratch, time.Now()); err != nil {
		return err
	}
	copies, err := run.ReadCopies([]clusterfile.File{{From: r.scratch, To: stagedDatabase(task.Cluster()), Mode: 0o600}})
	if err == nil {
		r.database = copies[0].File
	}
	return err
}
