package controlplane

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Start starts each program when the one that it needs answers. One that comes too
// early backs off for longer than the wait: an API server for up to 20 seconds.
func Start(ctx context.Context, task *run.Task) error {
	config, err := task.State().Kubeadm.InitFile(KubeadmNode(task))
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(snapshot.KubeadmFile, 0o600, config)); err != nil {
		return err
	}
	pods, empty, err := startFirstKubelet(ctx, task, config)
	if err != nil {
		return err
	}
	var withEtcd []infradriver.File
	if change := pods.Pod(staticpod.Etcd); change.Next != nil {
		withEtcd = revision.Forward(change)
	}
	afterEtcd := append(revision.Forward(pods.Pod(staticpod.APIServer), pods.Pod(staticpod.ControllerManager)), revisionFile(task))
	// An empty etcd listens sooner than an API server dials. One with data may not.
	if empty {
		withEtcd, afterEtcd = append(withEtcd, afterEtcd...), nil
	}
	if err := task.Node().WriteFiles(ctx, withEtcd...); err != nil {
		return err
	}
	if err := awaitOwnEtcd(ctx, task); err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, afterEtcd...); err != nil {
		return err
	}
	task.Await("wait for the API server")
	if err := verify.AwaitAnswer(ctx, task, "the API server", task.Member().Client.Answers); err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, revision.Forward(pods.Pod(staticpod.Scheduler))...); err != nil {
		return err
	}
	// kubelet has been backing off for as long as it had no API server.
	return task.Systemctl(ctx, "restart", install.KubeletUnit)
}

// startFirstKubelet also founds etcd, and returns the static pods, which are still to be written,
// and whether etcd starts with no keys.
func startFirstKubelet(ctx context.Context, task *run.Task, config []byte) (pods *revision.Rendering, empty bool, err error) {
	member := task.Member()
	founds := task.State().Kubeadm.ExternalEtcd() == nil && member.MayFound()
	// The etcd of an earlier attempt's manifest must not start on an empty folder.
	if founds && (member.Started() || member.Has(staticpod.Etcd.Manifest())) {
		if err := FoundEtcd(ctx, task, ""); err != nil {
			return nil, false, err
		}
		founds = false
	}
	if err := replaceLeftoverPods(ctx, task); err != nil {
		return nil, false, err
	}
	var founding etcd.Founding
	group, groupCtx := errgroup.WithContext(ctx)
	if founds {
		group.Go(func() (err error) {
			founding, err = prepareEtcd(groupCtx, task, "")
			return err
		})
	}
	group.Go(func() (err error) {
		if err = KubeadmInit(groupCtx, task, "kubelet-start"); err == nil {
			pods, err = RenderFiles(groupCtx, task, config, "etcd", "control-plane")
		}
		return err
	})
	if err := group.Wait(); err != nil || !founds {
		return pods, false, err
	}
	// Only now, since a master may get another address until its kubelet has started.
	return pods, founding.Empty, founding.Place(ctx, task.Node())
}

func awaitOwnEtcd(ctx context.Context, task *run.Task) error {
	state := task.State()
	if state.Kubeadm.ExternalEtcd() != nil {
		return nil
	}
	task.Await("wait for etcd")
	client, err := state.Observer.Etcd(task.Member().Machine)
	if err != nil {
		return err
	}
	defer client.Close()
	return verify.AwaitAnswer(ctx, task, "etcd", client.Health)
}
