package storage

import (
	"cmp"
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// Volume is data that only certain nodes have, whoever provisioned it.
type Volume struct {
	// Name is the PersistentVolume's. It is empty for a mere folder: one of the default class that none names
	// any more, or one of a host path that is not tied to the node.
	Name string
	uid  types.UID
	// Claim is namespace/name. It is empty for a volume that has never been claimed.
	Claim string
	Nodes []string
	// Path is empty if only a storage driver knows where the data is.
	Path string
	// Bound says that a claim relies on the volume, and Retain that its data is to outlive that.
	Bound, Retain bool
	// made says that kubelet makes the path if it is missing.
	made bool
	// anywhere says that the volume is a host path on whichever node its pods have run. Nodes has
	// only those where they are now.
	anywhere bool
}

// ID is name/UID, or the path of a mere folder.
func (v Volume) ID() string {
	if v.Name == "" {
		return v.Path
	}
	return v.Name + "/" + string(v.uid)
}

// Wanted reports whether somebody may miss the data.
func (v Volume) Wanted() bool { return v.Bound || v.Name == "" || (v.Retain && v.Claim != "") }

// IsOn reports whether the node has the data.
func (v Volume) IsOn(node string) bool { return slices.Contains(v.Nodes, node) }

func (v Volume) String() string {
	switch {
	case v.Name == "" && v.Claim != "":
		return "what the claim " + v.Claim + " has in " + v.Path
	case v.Name == "":
		return "the folder " + v.Path + ", which no volume names any more"
	case v.Claim == "":
		return "the volume " + v.Name
	case !v.Bound:
		return "the volume " + v.Name + " of the former claim " + v.Claim
	}
	return "the volume " + v.Name + " of the claim " + v.Claim
}

// Volumes lists those that are tied to nodes.
func Volumes(ctx context.Context, api *kube.API) ([]Volume, error) {
	listed, err := api.PersistentVolumes(ctx)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var volumes []Volume
	for _, stored := range listed {
		volume := describe(stored, nodes)
		if volume.anywhere {
			pods, err := api.PodsWith(ctx, stored.Spec.ClaimRef)
			if err != nil {
				return nil, err
			}
			for _, pod := range pods {
				if pod.Spec.NodeName != "" && !volume.IsOn(pod.Spec.NodeName) {
					volume.Nodes = append(volume.Nodes, pod.Spec.NodeName)
				}
			}
		}
		if len(volume.Nodes) > 0 || volume.anywhere {
			volumes = append(volumes, volume)
		}
	}
	return volumes, nil
}

// describe gives a volume no Nodes if its data is elsewhere.
func describe(stored corev1.PersistentVolume, nodes []corev1.Node) Volume {
	spec := stored.Spec
	volume := Volume{Name: stored.Name, uid: stored.UID, Retain: spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain}
	// A reference without a UID only reserves the volume.
	if claim := spec.ClaimRef; claim != nil && claim.UID != "" {
		volume.Claim = claim.Namespace + "/" + claim.Name
		volume.Bound = stored.Status.Phase != corev1.VolumeReleased && stored.Status.Phase != corev1.VolumeFailed
	}
	switch {
	case spec.Local != nil:
		volume.Path = path.Clean(spec.Local.Path)
	case spec.HostPath != nil:
		kind := *cmp.Or(spec.HostPath.Type, new(corev1.HostPathUnset))
		volume.Path = path.Clean(spec.HostPath.Path)
		volume.made = kind == corev1.HostPathUnset || kind == corev1.HostPathDirectoryOrCreate || kind == corev1.HostPathFileOrCreate
	}
	if spec.NodeAffinity == nil || spec.NodeAffinity.Required == nil {
		volume.anywhere = volume.Path != "" && volume.Wanted()
		return volume
	}
	var named, hostnames []string
	for _, term := range spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, need := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if need.Operator != corev1.NodeSelectorOpIn {
				continue
			}
			named = append(named, need.Values...)
			if base := path.Base(need.Key); base == "hostname" || base == "node" || base == "nodename" || base == "metadata.name" {
				hostnames = append(hostnames, need.Values...)
			}
		}
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(spec.NodeAffinity.Required)
	for _, node := range nodes {
		// A driver's volume that names a zone, and not the node, is on the network.
		if matches, _ := selector.Match(&node); matches && (volume.Path != "" || slices.Contains(named, node.Name) || len(hostnames) > 0) {
			volume.Nodes = append(volume.Nodes, node.Name)
		}
	}
	if len(volume.Nodes) == 0 {
		volume.Nodes = hostnames // of nodes that are gone
	}
	return volume
}

// LostWith returns the volumes that no node has but those that go. Those that nobody has claimed stay.
func LostWith(volumes []Volume, leaving []string) (lost []Volume) {
	stays := func(node string) bool { return !slices.Contains(leaving, node) }
	for _, volume := range volumes {
		if volume.anywhere {
			for _, node := range slices.DeleteFunc(slices.Clone(volume.Nodes), stays) {
				lost = append(lost, volume.folderOn(node))
			}
		} else if (volume.Claim != "" || volume.Name == "") && !slices.ContainsFunc(volume.Nodes, stays) {
			lost = append(lost, volume)
		}
	}
	return lost
}

// folderOn is what one node has of a volume that works on any, and so outlives that node.
func (v Volume) folderOn(node string) Volume {
	return Volume{Claim: v.Claim, Nodes: []string{node}, Path: v.Path, Retain: v.Retain}
}
