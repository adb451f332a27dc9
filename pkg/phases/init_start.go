package phases

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// startControlPlane starts each program when the one that it needs answers. One that comes too
// early backs off for longer than the wait: an API server for up to 20 seconds.
func startControlPlane(ctx context.Context, task *run.Task) error {
	config, err := task.Cluster().Kubeadm.InitFile(kubeadmNode(task))
	if err != nil {
		return err
	}
	revised, err := revisionFile(ctx, task)
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(kubeadmFile, 0o600, config)); err != nil {
		return err
	}
	pods, err := startFirstKubelet(ctx, task, config)
	if err != nil {
		return err
	}
	if change := pods.Pod(staticpod.Etcd); change.Next != nil {
		if err := task.Node().WriteFiles(ctx, revision.Forward(change)...); err != nil {
			return err
		}
	}
	if err := awaitOwnEtcd(ctx, task); err != nil {
		return err
	}
	first := revision.Forward(pods.Pod(staticpod.APIServer), pods.Pod(staticpod.ControllerManager))
	if err := task.Node().WriteFiles(ctx, append(first, revised)...); err != nil {
		return err
	}
	task.Await("wait for the API server")
	if err := awaitAnswer(ctx, task, "the API server", task.Member().Client.Answers); err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, revision.Forward(pods.Pod(staticpod.Scheduler))...); err != nil {
		return err
	}
	// kubelet has been backing off for as long as it had no API server.
	return task.Node().Run(ctx, infradriver.Command{Argv: []string{"systemctl", "restart", install.KubeletUnit}})
}

// startFirstKubelet also founds etcd, and returns the static pods, which are still to be written.
func startFirstKubelet(ctx context.Context, task *run.Task, config []byte) (pods *revision.Rendering, err error) {
	member := task.Member()
	founds := mayFound(task.Cluster(), member)
	// The etcd of an earlier attempt's manifest must not start on an empty folder.
	if founds && (member.Started() || member.Has(staticpod.Etcd.Manifest())) {
		if err := foundEtcd(ctx, task, ""); err != nil {
			return nil, err
		}
		founds = false
	}
	if err := replaceLeftoverPods(ctx, task); err != nil {
		return nil, err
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
		if err = kubeadmInit(groupCtx, task, "kubelet-start"); err == nil {
			pods, err = renderFiles(groupCtx, task, config, "etcd", "control-plane")
		}
		return err
	})
	if err := group.Wait(); err != nil || !founds {
		return pods, err
	}
	// Only now, since a master may get another address until its kubelet has started.
	return pods, founding.Place(ctx, task.Node())
}

func awaitOwnEtcd(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if state.Kubeadm.ExternalEtcd() != nil {
		return nil
	}
	task.Await("wait for etcd")
	client, err := state.Etcd(task.Member())
	if err != nil {
		return err
	}
	defer client.Close()
	return awaitAnswer(ctx, task, "etcd", client.Health)
}

// awaitFirstAPI lets kubeadm begin on a new cluster while the default roles are still being written.
// Elsewhere it may not: the steps that follow take an API server that is not ready for a new one.
func awaitFirstAPI(ctx context.Context, task *run.Task) error {
	if task.Member().Started() || task.Cluster().File.Spec.API.Endpoint != "" {
		return awaitAPI().do(ctx, task)
	}
	return awaitAnswer(ctx, task, "the API server", task.Member().Client.ReadyButForRoles)
}

// awaitAPI waits for the API server of the task's own master.
func awaitAPI() step {
	return step{
		name: "wait for the API server", waits: true,
		left: func(ctx context.Context, task *run.Task) (bool, error) { return !task.Member().Serving(ctx), nil },
		do: func(ctx context.Context, task *run.Task) error {
			// kubelet may take minutes to start an etcd, which only then shows that its data is of no use.
			watched, stop := context.WithCancelCause(ctx)
			var watching sync.WaitGroup
			defer watching.Wait()
			defer stop(nil)
			watching.Go(func() {
				for pause(watched, crashInterval) == nil {
					if err := task.Cluster().CheckLateDisk(ctx, task.Member()); err != nil {
						stop(err)
					}
				}
			})
			return awaitAnswer(watched, task, "the API server", task.Member().Client.Ready)
		},
	}
}

// awaitAnswer asks a part of the task's control plane until it is content.
func awaitAnswer(ctx context.Context, task *run.Task, what string, ask func(context.Context) error) error {
	var last error
	err := await(ctx, task, what, []string{install.KubeletUnit, "etcd", "kube-apiserver"}, func(ctx context.Context) error {
		return poll(ctx, func(ctx context.Context) bool {
			err := ask(ctx)
			if ctx.Err() == nil {
				last = err
			}
			return err == nil
		})
	})
	if errors.Is(err, context.DeadlineExceeded) && last != nil {
		return fmt.Errorf("%w\nthe last answer: %w", err, last)
	}
	return err
}
