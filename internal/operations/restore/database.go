package restore

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

func stagedDatabase(state *run.State) string {
	return path.Join(state.Kubeadm.EtcdDataDir(), "restored.db")
}

func (r *Restoration) prepareDatabase(task *run.Task) error {
	if r.Archive.ExternalEtcd {
		return nil
	}
	task.Await("unpacking etcd's snapshot")
	if err := os.MkdirAll(filepath.Dir(r.Scratch), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(r.Scratch, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(r.Archive.Snapshot(file), file.Close()); err != nil {
		return err
	}
	if err := etcd.Unbind(r.Scratch, time.Now()); err != nil {
		return err
	}
	r.database, err = command.LocalFile(r.Scratch, stagedDatabase(task.State()), 0o600)
	return err
}

func (r *Restoration) send(task *run.Task) (steps run.Steps) {
	if !r.Archive.ExternalEtcd {
		steps.Add("send etcd's snapshot", func(ctx context.Context) error {
			return task.Node().WriteFiles(ctx, install.Metered("snapshot", []infradriver.File{r.database}, task)...)
		})
	}
	return steps
}
