package phases

import (
	"context"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/run"
)

// mayFound reports whether the master may get the data of a new cluster, if it has none. One that
// has served or joined has lost its data then.
func mayFound(state *run.Cluster, member *run.Member) bool {
	return state.Kubeadm.ExternalEtcd() == nil && !member.Established() && !member.Has(run.JoiningMark)
}

// etcdFolders is the part of the Founder that all masters share.
func etcdFolders(config *kubeadm.Config) etcd.Founder {
	founder := etcd.Founder{DataDir: config.EtcdDataDir()}
	for _, arg := range config.Cluster.Etcd.Local.ExtraArgs {
		if arg.Name == "wal-dir" {
			founder.WALDir = arg.Value
		}
	}
	return founder
}

func prepareEtcd(ctx context.Context, task *run.Task, database string) (founding etcd.Founding, err error) {
	state, member := task.Cluster(), task.Member()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return founding, err
	}
	founder := etcdFolders(state.Kubeadm)
	founder.Name, founder.Address, founder.Image = member.Name(), member.Addrs()[0], from.Image(base.Etcd).Ref
	err = await(ctx, task, "etcd to found the cluster", nil, func(ctx context.Context) (err error) {
		founding, err = founder.Prepare(ctx, task.Node(), database)
		return err
	})
	return founding, err
}

// foundEtcd gives the master the data of a new cluster, which starts with database unless that is empty.
func foundEtcd(ctx context.Context, task *run.Task, database string) error {
	founding, err := prepareEtcd(ctx, task, database)
	if err != nil {
		return err
	}
	return founding.Place(ctx, task.Node())
}
