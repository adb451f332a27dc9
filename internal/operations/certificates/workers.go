package certificates

import (
	"context"
	"time"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// Worker leaves alone a kubelet that rotates its own certificate in time.
func (r *Renewal) Worker(_ context.Context, task *run.Task) (work run.Steps, _ error) {
	member, node, api := task.Member(), r.nodes[task.Member()], task.State().API
	overdue := node.KubeletOverdue(time.Now())
	if overdue {
		work.Add("renew kubelet's certificate", func(ctx context.Context) error {
			return node.RenewKubelet(ctx, task.Node(), r.authority, member.Name)
		})
	}
	if !overdue && !node.KubeletPending {
		return nil, nil
	}
	work.Add("restart kubelet", func(ctx context.Context) error {
		before := api.Heartbeat(ctx, member.Name)
		if err := node.RestartKubelet(ctx, task.Node()); err != nil {
			return err
		}
		return task.Watch(ctx, "kubelet to reach the API", []string{install.KubeletUnit}, func(ctx context.Context) error {
			return run.Poll(ctx, run.Briskly, func(ctx context.Context) bool {
				latest := api.Heartbeat(ctx, member.Name)
				return !latest.IsZero() && !latest.Equal(before)
			})
		})
	})
	return work, nil
}
