package phases

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/revision"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/staticpod"
)

const protectWork = "restart etcd with a flag that keeps it from starting an empty cluster if its data is ever lost"

// planProtection gives a turn to each master whose etcd would found a cluster if it lost its data.
func planProtection(state *run.Cluster, previous *cluster.Record, wanted func(*run.Member) revision.Revision, serves func(*run.Member) bool) {
	unprotected := slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool {
		return !m.Host.IsMaster() || !m.Started() || revision.Protected(m.Facts.Contents[staticpod.Etcd.Manifest()]) || !m.Has(staticpod.Etcd.Manifest())
	})
	if state.Kubeadm.ExternalEtcd() != nil || len(unprotected) == 0 || !canSpareAMaster(state, previous, serves) {
		return
	}
	for _, master := range unprotected {
		if master.Roll == nil {
			master.Roll = &run.Roll{From: wanted(master), To: wanted(master), OnlyProtects: true}
		}
		master.Roll.Protects = true
	}
}

// canSpareAMaster reports whether all masters are well and stay, so that a restart which nobody has
// asked for costs no quorum and holds no repair up.
func canSpareAMaster(state *run.Cluster, previous *cluster.Record, serves func(*run.Member) bool) bool {
	well := func(m *run.Member) bool {
		return m.Err == nil && m.Loss == "" && m.Started() && m.Established() && m.Facts.Units[install.KubeletUnit].Active && serves(m)
	}
	for _, recorded := range previous.Masters() {
		if recorded.Leaving || !slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Name() == recorded.Name && well(m) }) {
			return false
		}
	}
	return true
}

// protectEtcd is a turn that changes one flag in etcd's manifest. That takes one write, so a run that
// is cut off leaves nothing to finish.
func protectEtcd(ctx context.Context, t *turn) (err error) {
	if err := awaitMasters(ctx, t.task, nil); err != nil {
		return err
	}
	if t.files, err = revision.Current(ctx, t.task.Node()); err != nil {
		return err
	}
	t.files.OnlyProtect()
	swap := &podSwap{turn: t, serving: true}
	if err := swap.run(ctx, func(ctx context.Context) error { return swap.start(ctx, staticpod.Etcd) }); err != nil {
		return err
	}
	if err := awaitAPI().do(ctx, t.task); err != nil {
		return err
	}
	return revision.Discard(ctx, t.task.Node(), revision.WithdrawnDir)
}
