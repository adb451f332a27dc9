package phases

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// isFirstMaster tells whether InitConfiguration, rather than JoinConfiguration, describes the host.
func isFirstMaster(file *clusterfile.Clusterfile, host clusterfile.Host) bool {
	if !host.IsMaster() {
		return false
	}
	hosts := file.Hosts()
	first := hosts[slices.IndexFunc(hosts, clusterfile.Host.IsMaster)]
	return first.Name == host.Name && first.Address == host.Address && first.Port == host.Port
}

// taintsOf keeps workloads off a master only if there is a worker that takes them all.
func taintsOf(state *run.Cluster, host clusterfile.Host) []corev1.Taint {
	taints, chosen := state.Kubeadm.Registration(isFirstMaster(state.File, host))
	if !chosen && host.IsMaster() && !host.IsWorker() && slices.ContainsFunc(state.File.Hosts(), func(other clusterfile.Host) bool {
		return other.IsWorker() && !slices.ContainsFunc(taintsOf(state, other), repels)
	}) {
		taints = []corev1.Taint{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
	}
	for _, given := range host.Taints {
		taint := corev1.Taint{Key: given.Key, Value: given.Value, Effect: corev1.TaintEffect(given.Effect)}
		taints = append(slices.DeleteFunc(taints, func(t corev1.Taint) bool { return taint.MatchTaint(&t) }), taint)
	}
	return taints
}

func repels(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// admitsDNS goes by the tolerations of kubeadm's CoreDNS.
func admitsDNS(taints []corev1.Taint) bool {
	return !slices.ContainsFunc(taints, func(t corev1.Taint) bool {
		return repels(t) && t.Key != "CriticalAddonsOnly" && (t.Key != controlPlaneRole || t.Effect != corev1.TaintEffectNoSchedule)
	})
}

func nodeSpec(task *run.Task) kube.NodeSpec {
	state, member := task.Cluster(), task.Member()
	recorded, _ := state.Record.Node(member.Name())
	spec := kube.NodeSpec{Name: member.Name(), PodCIDRs: recorded.PodCIDRs, Taints: taintsOf(state, member.Host)}
	spec.Labels = state.Kubeadm.NodeLabels(isFirstMaster(state.File, member.Host))
	if member.Facts != nil {
		spec.MilliCPUs, spec.MemoryBytes = member.Facts.Capacity.MilliCPUs, member.Facts.Capacity.MemoryBytes
	}
	if member.Host.IsMaster() {
		spec.Labels[controlPlaneRole] = ""
		if slices.ContainsFunc(spec.Taints, func(t corev1.Taint) bool { return t.Key == controlPlaneRole }) {
			spec.Labels[corev1.LabelNodeExcludeBalancers] = ""
		}
	}
	if member.Host.GPU == clusterfile.GPUNvidia {
		spec.Labels[gpuLabel], spec.Labels[devicePluginLabel] = string(member.Host.GPU), "true"
	}
	maps.Copy(spec.Labels, member.Host.Labels)
	// Older kubeadm needs this to upgrade a node, and writes it only at the very end of a join.
	if version.MustParseGeneric(state.Record.Kubernetes).LessThan(version.MajorMinor(1, 34)) {
		spec.Annotations = map[string]string{"kubeadm.alpha.kubernetes.io/cri-socket": kubeadm.CRISocket(usesDocker(state.File))}
	}
	return spec
}

// writeNode makes the Node ahead of its kubelet, so that it never exists without its pod CIDR,
// labels and taints.
func writeNode() step {
	return step{
		name: "write the Node",
		left: ifServing(func(ctx context.Context, task *run.Task) (bool, error) {
			node, err := task.Cluster().API.Node(ctx, task.Member().Name())
			return !nodeSpec(task).Matches(node), err
		}),
		do: func(ctx context.Context, task *run.Task) error {
			return task.Cluster().API.EnsureNode(ctx, nodeSpec(task))
		},
	}
}
