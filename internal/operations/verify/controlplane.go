package verify

import (
	"context"
	"fmt"
	"sync"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/run"
)

// AwaitAPI waits for the API server of the task's own master.
func AwaitAPI(ctx context.Context, task *run.Task) error {
	// kubelet may take minutes to start an etcd, which only then shows that its data is of no use.
	watched, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() {
		for run.Pause(watched, run.CrashInterval) == nil {
			if err := task.Member().CheckLateDisk(ctx, task.State().Record()); err != nil {
				stop(err)
			}
		}
	})
	return AwaitAnswer(watched, task, "the API server", task.Member().Client.Ready)
}

// AwaitAnswer asks a part of the task's control plane until it is content.
func AwaitAnswer(ctx context.Context, task *run.Task, what string, ask func(context.Context) error) error {
	return task.Until(ctx, what, []string{install.KubeletUnit, "etcd", "kube-apiserver"}, run.Briskly, ask)
}

// AwaitPods first lets the stopped pods start, which a Watch would take for a crash.
func AwaitPods(ctx context.Context, task *run.Task) error {
	for _, pod := range nodecerts.Pods() {
		if err := pod.Await(ctx, task.Node()); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fmt.Errorf("%w\n%s", err, task.Logs(ctx, install.KubeletUnit, string(pod)))
		}
	}
	return AwaitAPI(ctx, task)
}
