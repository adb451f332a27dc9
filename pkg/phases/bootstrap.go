package phases

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const bootstrapName = "Bootstrap"

// Bootstrap installs the base on each node: runtime, kubelet, images, network and API endpoint.
func (builtin) Bootstrap() Phase {
	return Phase{
		Name:  bootstrapName,
		Nodes: EveryNode,
		Waits: append(upgradeNames(), hookNames(clusterfile.PreInstall, clusterfile.PreScaleUp)...),
		Left: func(ctx context.Context, public *Task) ([]string, error) {
			task := public.inner()
			if task.Cluster().LookingAhead && task.Member().Roll.Upgrades() {
				return nil, nil // the node's turn does all this
			}
			if known := task.Member().Facts; known == nil || !task.Cluster().Bases.Has(known.Arch) {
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
			end, err := awaitCores(ctx, task, plan)
			if err != nil {
				return err
			}
			defer end()
			joinSpread(task, plan)
			err = plan.Apply(ctx, task.Node(), task)
			task.Member().Bootstrapped.Store(err == nil)
			return err
		},
	}
}

func bootstrapPlan(ctx context.Context, task *run.Task) (*install.Plan, error) {
	state, member := task.Cluster(), task.Member()
	from, err := state.Bases.For(ctx, task, member.Facts.Arch)
	if err != nil {
		return nil, err
	}
	spec, err := sharedSpec(state, from)
	if err != nil {
		return nil, err
	}
	spec.Owner, spec.Record = install.Owner{Cluster: state.Record.Name, UID: state.Record.UID}, state.Record.Encode()
	spec.Host.Sysctls, spec.Host.KubeletArgs, spec.Host.Env = member.Host.Sysctls, member.Host.KubeletArgs, member.Host.Env
	spec.Network = networkOf(state)
	spec.Self = spec.Network.Nodes[slices.IndexFunc(spec.Network.Nodes, func(p install.Peer) bool { return p.Name == member.Name() })]
	spec.Host.GPU, spec.Extra = member.Host.GPU, state.CopiesFor(member)
	addRegistry(task, &spec)
	if member.Altered && member.Fresher == nil {
		asked, err := questions(state, from)
		if err != nil {
			return nil, err
		}
		if member.Fresher, err = facts.Gather(ctx, task.Node(), asked); err != nil {
			return nil, err
		}
	}
	return install.NewPlan(spec, cmp.Or(member.Fresher, member.Facts))
}

// sharedSpec has what is the same for every node, and known before any is looked at.
func sharedSpec(state *run.Cluster, from *base.Base) (install.Spec, error) {
	file := state.File.Spec
	runtime, err := runtimeOf(state.File)
	return install.Spec{Base: from, Kubeadm: state.Kubeadm, Runtime: runtime, Host: install.Host{
		OpenFirewall: file.Firewall == clusterfile.FirewallOpen, KeepSwap: file.Swap == clusterfile.SwapKeep,
		NoChecksumOffload: file.DisableChecksumOffload, Modules: file.KernelModules, Aliases: file.HostAliases,
	}}, err
}

func networkOf(state *run.Cluster) install.Network {
	file, network := state.File.Spec.Network, run.NetworkOf(state.Record)
	network.AlwaysTunnel = file.Encapsulation == clusterfile.EncapsulationVXLAN
	network.PodSubnets, network.ServiceSubnets = file.PodPrefixes(), file.ServicePrefixes()
	return network
}
