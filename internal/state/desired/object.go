package desired

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// GPULabel marks the nodes that have NVIDIA's runtime.
	GPULabel = "slipway.io/gpu"
	// devicePluginLabel is the one that the chart of NVIDIA's device plugin looks for.
	devicePluginLabel = "nvidia.com/gpu.present"
)

// Object is what the API's Node should have for a node of the record.
func (c *Cluster) Object(node *snapshot.Node, record *records.Record) kube.NodeSpec {
	recorded, _ := record.Node(node.Name)
	spec := kube.NodeSpec{Name: node.Name, PodCIDRs: recorded.PodCIDRs, Taints: c.Taints(node.Host)}
	spec.Labels = c.Kubeadm.NodeLabels(c.IsFirstMaster(node.Host))
	if node.Facts != nil {
		spec.MilliCPUs, spec.MemoryBytes = node.Facts.Capacity.MilliCPUs, node.Facts.Capacity.MemoryBytes
	}
	if node.Host.IsMaster() {
		spec.Labels[ControlPlaneRole] = ""
		if slices.ContainsFunc(spec.Taints, func(t corev1.Taint) bool { return t.Key == ControlPlaneRole }) {
			spec.Labels[corev1.LabelNodeExcludeBalancers] = ""
		}
	}
	if node.Host.GPU == clusterfile.GPUNvidia {
		spec.Labels[GPULabel], spec.Labels[devicePluginLabel] = string(node.Host.GPU), "true"
	}
	maps.Copy(spec.Labels, node.Host.Labels)
	// Older kubeadm needs this to upgrade a node, and writes it only at the very end of a join.
	if version.MustParseGeneric(record.Kubernetes).LessThan(version.MajorMinor(1, 34)) {
		spec.Annotations = map[string]string{"kubeadm.alpha.kubernetes.io/cri-socket": kubeadm.CRISocket(c.UsesDocker())}
	}
	return spec
}
