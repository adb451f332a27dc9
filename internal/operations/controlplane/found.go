package controlplane

import (
	"context"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/run"
)

func prepareEtcd(ctx context.Context, task *run.Task, database string) (founding etcd.Founding, err error) {
	state, member := task.State(), task.Member()
	founder := state.EtcdFolders()
	founder.Name, founder.Address, founder.Image = member.Name, member.Addrs()[0], state.Base.Image(base.Etcd).Ref
	err = task.Watch(ctx, "etcd to found the cluster", nil, func(ctx context.Context) (err error) {
		founding, err = founder.Prepare(ctx, task.Node(), database)
		return err
	})
	return founding, err
}

// FoundEtcd gives the master the data of a new cluster, which starts with database unless that is empty.
func FoundEtcd(ctx context.Context, task *run.Task, database string) error {
	founding, err := prepareEtcd(ctx, task, database)
	if err != nil {
		return err
	}
	return founding.Place(ctx, task.Node())
}
