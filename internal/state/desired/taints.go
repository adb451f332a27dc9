package desired

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// ControlPlaneRole is the label and the taint of a master.
const ControlPlaneRole = "node-role.kubernetes.io/control-plane"

// IsFirstMaster tells whether InitConfiguration, rather than JoinConfiguration, describes the host.
func (c *Cluster) IsFirstMaster(host clusterfile.Host) bool {
	if !host.IsMaster() {
		return false
	}
	first := c.FirstMaster()
	return first.Name == host.Name && first.Address == host.Address && first.Port == host.Port
}

// Taints keeps workloads off a master only if there is a worker that takes them all.
func (c *Cluster) Taints(host clusterfile.Host) []corev1.Taint {
	taints, chosen := c.Kubeadm.Registration(c.IsFirstMaster(host))
	if !chosen && host.IsMaster() && !host.IsWorker() && slices.ContainsFunc(c.File.Hosts(), func(other clusterfile.Host) bool {
		return other.IsWorker() && !slices.ContainsFunc(c.Taints(other), repels)
	}) {
		taints = []corev1.Taint{{Key: ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
	}
	given := map[corev1.Taint]bool{}
	for _, taint := range host.Taints {
		given[corev1.Taint{Key: taint.Key, Effect: corev1.TaintEffect(taint.Effect)}] = true
	}
	taints = slices.DeleteFunc(taints, func(t corev1.Taint) bool { return given[corev1.Taint{Key: t.Key, Effect: t.Effect}] })
	for _, taint := range host.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return taints
}

func repels(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// admitsDNS goes by the tolerations of kubeadm's CoreDNS.
func admitsDNS(taints []corev1.Taint) bool {
	return !slices.ContainsFunc(taints, func(t corev1.Taint) bool {
		return repels(t) && t.Key != "CriticalAddonsOnly" && (t.Key != ControlPlaneRole || t.Effect != corev1.TaintEffectNoSchedule)
	})
}
