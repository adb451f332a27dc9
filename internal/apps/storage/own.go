package storage

import (
	"maps"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/node/install"
)

// selectedNode is where the provisioner notes the node of a volume.
const selectedNode = "local.path.provisioner/selected-node"

// Describe tells of a volume without asking for the cluster's Nodes.
func Describe(stored corev1.PersistentVolume) Volume { return describe(stored, nil) }

// Folder returns the name of the volume's folder on its one node, or "" unless it is of the default class.
func (v Volume) Folder() string {
	if path.Dir(v.Path) != install.VolumesDir || len(v.Nodes) != 1 {
		return ""
	}
	return path.Base(v.Path)
}

// Moved returns a volume of the default class as it must be once another node has its folder.
func Moved(stored corev1.PersistentVolume, node string) *corev1.PersistentVolume {
	moved := &corev1.PersistentVolume{Spec: *stored.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name: stored.Name, Labels: stored.Labels, Annotations: maps.Clone(stored.Annotations), Finalizers: stored.Finalizers,
	}}
	if _, noted := moved.Annotations[selectedNode]; noted {
		moved.Annotations[selectedNode] = node
	}
	moved.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}}
	return moved
}
