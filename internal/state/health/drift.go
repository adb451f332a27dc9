package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func (r *Report) checkDrift(snap *snapshot.Snapshot) {
	applied, err := snap.Record.AppliedOrEmpty()
	if err != nil {
		r.Warnings = append(r.Warnings, "labels, taints and copied files are not compared: "+err.Error())
	}
	var copies []string
	for _, file := range applied.Spec.Files {
		copies = append(copies, file.To)
	}
	for _, node := range snap.Nodes {
		switch {
		case node.Facts == nil || !node.Holds():
		case node.Examination == nil:
			r.addf(Node, node.NameOrLabel(), "the node was not examined")
		case node.Examination.Err != nil:
			r.addf(Node, node.NameOrLabel(), "the node cannot be examined: %s", brief(node.Examination.Err))
		default:
			r.addDrift(node.NameOrLabel(), driftOf(node, snap.Record, copies)...)
		}
	}
	if snap.Record != nil {
		r.checkRecord(snap.Record, snap.Nodes)
		r.checkLabels(snap.API.Nodes, applied, snap.Record)
	}
}

func driftOf(machine *snapshot.Node, record *records.Record, copies []string) []string {
	inventory, known := machine.Examination.Inventory, machine.Examination.Facts
	if inventory.Cluster == "" {
		return []string{"nothing of the cluster is installed here"}
	}
	drift := inventory.Drift(known, copies)
	if !known.Has(install.KubeletConfig) {
		return append(drift, "kubelet has no configuration")
	}
	if node, recorded := record.Node(machine.Name); recorded && !node.Leaving {
		drift = append(drift, record.Network().Drift(node.Name, known)...)
	}
	for _, manifest := range machine.StaticPods() {
		if !known.Has(manifest) {
			drift = append(drift, "the static pod "+manifest+" is missing")
		}
	}
	if registry := known.Units[install.RegistryUnit]; record != nil && len(record.Served) > 0 && registry.Enabled && !registry.Active {
		drift = append(drift, install.RegistryUnit+" is not running")
	}
	return drift
}

// checkRecord finds what a run has begun and not finished.
func (r *Report) checkRecord(record *records.Record, nodes []*snapshot.Node) {
	if rollout := record.Rollout; rollout != nil && rollout.From != "" {
		r.addDrift("", "the upgrade from "+rollout.From+" to "+record.Kubernetes+" has not ended")
	} else if rollout != nil {
		r.addDrift("", "changed kubeadm settings have not reached every node")
	}
	for _, node := range record.Nodes {
		if node.Leaving {
			r.addDrift(node.Name, "the node is half removed")
		}
	}
	for _, hook := range record.Pending {
		r.addDrift(hook.Node, "the "+string(hook.Action)+" hook "+hook.Hook+" has not run")
	}
	for _, image := range record.ImagesNotRun() {
		// The record does not say which images are patches, whose runs are marked on each node instead.
		patched := func(n *snapshot.Node) bool {
			return n.Examination != nil && n.Examination.Facts != nil && n.Examination.Facts.Has(app.PatchMark(image))
		}
		if !slices.ContainsFunc(nodes, patched) {
			r.addDrift("", "the image "+image+" has not run")
		}
	}
}

func (r *Report) checkLabels(nodes []corev1.Node, applied *clusterfile.Clusterfile, record *records.Record) {
	for _, host := range applied.Hosts() {
		name := host.Name
		if recorded, found := record.NodeAt(records.Login{Address: host.Address, Port: host.Port}); found {
			name = recorded.Name
		}
		var taints []corev1.Taint
		for _, taint := range host.Taints {
			taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
		if i := slices.IndexFunc(nodes, func(n corev1.Node) bool { return n.Name == name }); i >= 0 {
			r.addDrift(name, kube.NodeDrift(&nodes[i], host.Labels, taints)...)
		}
	}
}
