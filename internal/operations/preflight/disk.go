package preflight

import (
	"context"
	"sync"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/run"
)

// probeDisks times the disk of each host that is to get etcd. A slow one works, and so is only a warning.
func probeDisks(ctx context.Context, task *run.Task) {
	state := task.State()
	if state.Kubeadm.ExternalEtcd() != nil {
		return
	}
	dataDir := state.Kubeadm.EtcdDataDir()
	var timing sync.WaitGroup
	for _, member := range state.Members() {
		if !member.IsUsableMaster() || member.Disposable || member.Facts == nil || member.Started() {
			continue
		}
		timing.Go(func() {
			took, err := etcd.Fsync(ctx, task.NodeOf(member), dataDir)
			if err != nil {
				task.Log(member.Label() + ": etcd's disk cannot be timed: " + err.Error())
			} else if err = etcd.CheckFsync(took, dataDir); err != nil {
				task.Warn(member.Label() + ": " + err.Error())
			} else {
				task.Log(member.Label() + ": a write to etcd's disk takes " + took.String())
			}
		})
	}
	timing.Wait()
}
