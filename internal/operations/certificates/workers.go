package certificates

import (
	"context"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
)

// Worker renews kubelet's serving certificate, and the other one unless kubelet rotates that in time.
func (r *Renewal) Worker(_ context.Context, task *run.Task) (work run.Steps, _ error) {
	member, node, api := task.Member(), r.nodes[task.Member()], task.State().API
	if work = r.renewServing(task); node.KubeletOverdue(time.Now()) {
		work.Add("renew kubelet's certificate", func(ctx context.Context) error {
			return node.RenewKubelet(ctx, task.Node(), r.authority, member.Name)
		})
	}
	if len(work) == 0 && !node.KubeletPending {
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

// renewServing takes the node's names from the record: a worker must not be able to choose who it is.
func (r *Renewal) renewServing(task *run.Task) (work run.Steps) {
	record, node := task.State().Record(), r.nodes[task.Member()]
	recorded, _ := record.Node(task.Member().Name)
	if !record.KubeletCerts || node.servingIssued {
		return nil
	}
	kubelet := pki.Kubelet{Node: recorded.Name}
	for _, address := range recorded.Addresses {
		kubelet.Addresses = append(kubelet.Addresses, address.Addr())
	}
	work.Add("renew kubelet's serving certificate", func(ctx context.Context) error {
		node.servingIssued = true
		return node.RenewServing(ctx, task.Node(), r.authority, kubelet, r.applied.Spec.PKI.Validity.Duration())
	})
	return work
}
