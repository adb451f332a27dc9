package phases

import (
	"context"
	"time"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// renewWorker leaves alone a kubelet that rotates its own certificate in time.
func (r *renewal) renewWorker(_ context.Context, task *run.Task) (work chores, _ error) {
	member, node, api := task.Member(), r.nodes[task.Member()], task.Cluster().API
	overdue := node.KubeletOverdue(time.Now())
	if overdue {
		work.add("renew kubelet's certificate", func(ctx context.Context) error {
			return node.RenewKubelet(ctx, task.Node(), r.authority, member.Name())
		})
	}
	if !overdue && !node.KubeletOwed {
		return nil, nil
	}
	work.add("restart kubelet", func(ctx context.Context) error {
		before := api.Heartbeat(ctx, member.Name())
		if err := node.RestartKubelet(ctx, task.Node()); err != nil {
			return err
		}
		return await(ctx, task, "kubelet to reach the API", []string{install.KubeletUnit}, func(ctx context.Context) error {
			return poll(ctx, func(ctx context.Context) bool {
				latest := api.Heartbeat(ctx, member.Name())
				return !latest.IsZero() && !latest.Equal(before)
			})
		})
	})
	return work, nil
}
