package phases

import (
	"context"

	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Bootstrap installs the base on each node: runtime, kubelet, images, network and API endpoint.
func Bootstrap() Phase {
	return Phase{
		Name:  "Bootstrap",
		Nodes: EveryNode,
		Left: func(ctx context.Context, public *Task) ([]string, error) {
			task := public.inner()
			if task.Member().Facts == nil {
				return []string{"install " + task.Cluster().Bases.Summary().Name}, nil
			}
			plan, err := bootstrapPlan(ctx, task)
			if err != nil {
				return nil, err
			}
			return plan.Left(), nil
		},
		Do: func(ctx context.Context, public *Task) error {
			task := public.inner()
			plan, err := bootstrapPlan(ctx, task)
			if err != nil {
				return err
			}
			return plan.Apply(ctx, task.Node(), task)
		},
	}
}

func bootstrapPlan(ctx context.Context, task *run.Task) (*install.Plan, error) {
	state, member := task.Cluster(), task.Member()
	from, err := state.Bases.For(ctx, task, member.Facts.Arch)
	if err != nil {
		return nil, err
	}
	network := state.File.Spec.Network
	spec := install.Spec{
		Owner: install.Owner{Cluster: state.Record.Name, UID: state.Record.UID},
		Base:  from, Kubeadm: state.Kubeadm, Record: state.Record.Encode(),
		Network: install.Network{
			Builtin: network.CNI == clusterfile.CNIBuiltin, VIP: state.Record.VIP,
			PodSubnets: network.PodPrefixes(), ServiceSubnets: network.ServicePrefixes(),
		},
	}
	for _, node := range state.Record.Nodes {
		peer := install.Peer{Name: node.Name, Address: node.Address, PodCIDRs: node.PodCIDRs, Master: node.IsMaster()}
		spec.Network.Nodes = append(spec.Network.Nodes, peer)
		if node.Name == member.Name() {
			spec.Self = peer
		}
	}
	return install.NewPlan(spec, member.Facts)
}
