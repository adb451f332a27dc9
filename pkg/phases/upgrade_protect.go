package phases

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

const protectWork = "keep etcd from starting an empty cluster if its data is ever lost (restarts etcd and the API server)"

// planProtection gives a turn to each master whose etcd would found a cluster if it lost its data,
// and to one on which such a turn was cut off.
func planProtection(state *run.Cluster, previous *records.Record, wanted func(*run.Member) revision.Revision, serves func(*run.Member) bool) {
	if state.Kubeadm.ExternalEtcd() != nil {
		return
	}
	canSpare := sync.OnceValue(func() bool {
		return canSpareAMaster(state, previous, func(m *run.Member) bool { return m.Has(revision.ProtectingMark) || serves(m) })
	})
	for _, master := range state.Members {
		if !master.Host.IsMaster() || !isSound(master) {
			continue
		}
		manifest, found := master.Facts.Contents[staticpod.Etcd.Manifest()]
		protects := found && !revision.Protected(manifest) && canSpare()
		if (protects && master.Roll == nil) || resumesProtection(master) {
			master.Roll = &run.Roll{From: wanted(master), To: wanted(master), Missing: missingPods(state, master), OnlyProtects: true}
		}
		if protects {
			master.Roll.Protects = true
		}
	}
}

// resumesProtection reports whether the master lacks nothing but what such a turn has withdrawn.
func resumesProtection(master *run.Member) bool {
	roll := cmp.Or(master.Roll, &run.Roll{})
	return master.Has(revision.ProtectingMark) && roll.From == roll.To &&
		!slices.ContainsFunc(roll.Missing, func(name string) bool { return !master.Has(revision.Withdrawn(staticpod.Pod(name))) })
}

func isSound(master *run.Member) bool {
	return master.Err == nil && master.Loss == "" && master.Started() && master.Established() && master.Facts.Units[install.KubeletUnit].Active
}

// canSpareAMaster reports whether all masters are well and stay, so that a restart which nobody has
// asked for costs no quorum and holds no repair up.
func canSpareAMaster(state *run.Cluster, previous *records.Record, serves func(*run.Member) bool) bool {
	for _, recorded := range previous.Masters() {
		if recorded.Leaving || !slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Name() == recorded.Name && isSound(m) && serves(m) }) {
			return false
		}
	}
	return true
}

// protectEtcd is a turn that renders nothing, and changes one flag in etcd's manifest.
func protectEtcd(ctx context.Context, t *turn) (err error) {
	task := t.task
	if t.plan, err = bootstrapPlan(ctx, task); err != nil {
		return err
	}
	if t.files, err = revision.Current(ctx, task.Node()); err != nil {
		return err
	}
	if t.files.OnlyProtect(); t.roll.Protects {
		if err := awaitMasters(ctx, task, t.roll); err != nil {
			return err
		}
	} else {
		t.files.PutOffProtection()
	}
	swap := &podSwap{turn: t, serving: task.Member().Serving(ctx)}
	if err := swap.run(ctx, swap.replaceEtcd); err != nil {
		return err
	}
	// The other two pods end by themselves if the API server is away for long.
	if err := awaitControlPlane(ctx, task); err != nil {
		return err
	}
	return revision.Discard(ctx, task.Node(), revision.WithdrawnDir)
}

// replaceEtcd takes the API server away meanwhile. Left running, it would hold kubelet's requests for
// a minute: the new etcd would wait that long, and so would the Node's heartbeat.
func (s *podSwap) replaceEtcd(ctx context.Context) error {
	if s.files.Pod(staticpod.Etcd).Differs() {
		s.task.Step("take the API server out of service")
		if err := s.task.Node().WriteFiles(ctx, infradriver.NewFile(revision.ProtectingMark, 0o600, nil)); err != nil {
			return err
		}
		for _, pod := range []staticpod.Pod{staticpod.APIServer, staticpod.Etcd} {
			if err := s.withdraw(ctx, pod); err != nil {
				return err
			}
		}
	}
	if err := s.start(ctx, staticpod.Etcd); err != nil {
		return err
	}
	return s.start(ctx, staticpod.APIServer)
}
