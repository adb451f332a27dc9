package upgrade

import (
	"context"

	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/pkg/infradriver"
)

// protectEtcd is a turn that renders nothing, and changes one flag in etcd's manifest.
func protectEtcd(ctx context.Context, t *turn) (err error) {
	task := t.task
	if t.installation, err = bootstrap.Plan(ctx, task); err != nil {
		return err
	}
	if t.files, err = revision.Current(ctx, task.Node()); err != nil {
		return err
	}
	if t.files.OnlyProtect(); t.upgrade.Protects {
		if err := awaitMasters(ctx, task, t.upgrade); err != nil {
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
	if err := verify.AwaitPods(ctx, task); err != nil {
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
