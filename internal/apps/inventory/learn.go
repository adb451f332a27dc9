package inventory

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// Outcome is what a Run has done.
type Outcome struct {
	Activity
	// Complete says that all its commands ended well.
	Complete bool
	// Live has those of the Activity's Refs that exist.
	Live map[kube.Key]*kube.Object
	// Declared are the objects in the image's own manifests.
	Declared Declared
	// Others are the other applications.
	Others []Inventory
}

// Learn ends the inventory's Run.
func (inv Inventory) Learn(run Outcome) Inventory {
	before, claimed := map[kube.Key]Object{}, map[types.UID]bool{}
	for _, object := range inv.Objects {
		before[object.Key] = object
	}
	for _, other := range run.Others {
		for _, object := range other.Objects {
			claimed[object.UID] = claimed[object.UID] || (object.Owned && !object.Leftover && !other.Removed)
		}
	}
	// Only a run that is known in full shows what a version lacks.
	final, inputs, refs := run.Complete && run.Whole, inv.Run.Inputs, run.Refs(inv)
	inv.Releases, inv.Objects = inv.learnReleases(run, final), nil
	for _, ref := range refs {
		object, known := before[ref.Key]
		live := run.Live[ref.Key]
		if live == nil {
			if known && inv.Run.Repairs && !object.Optional && !object.Leftover {
				inv.Objects = append(inv.Objects, object)
			}
			continue
		}
		touch, named := run.Objects[ref.Key]
		known = known && object.UID == live.GetUID()
		declared := run.Declared.Has(live)
		switch {
		case named:
			object = Object{Ref: ref, Kind: live.GetKind(), UID: live.GetUID(), Inputs: inputs, Release: releaseOf(live),
				Owned: known && object.Owned, Beside: known && object.Beside}
			inRelease := run.Releases[object.Release] && metav1.GetControllerOf(live) == nil
			// To be read is all that `kubectl apply` does to an object that is as it should be. That is too little for what cannot be made again.
			applied := declared && madeByKubectl(live) && (touch.Written || !ref.Is("secrets", "persistentvolumeclaims", "persistentvolumes"))
			adopted := inRelease || (inv.Partial && applied)
			object.Owned = object.Owned || touch.Created || (adopted && !claimed[object.UID] && !isSystem(ref.Key))
			object.Beside = (object.Beside || touch.ByHelm) && object.Release == ""
			object.Optional = goesByItself(object, live) || (!object.Owned && !declared)
			if !object.Owned && !touch.Written && !declared {
				continue
			}
		case !known || (final && (!object.Owned || object.Inputs == "")):
			continue
		// A script may pass over what is there already, so the same inputs leave nothing over.
		case final && object.Inputs != inputs:
			object.Leftover = !declared && !inv.helmKeeps(object, run)
		}
		inv.Objects = append(inv.Objects, object)
	}
	inv.keepHolders()
	inv.Run, inv.Complete, inv.Partial = nil, run.Complete || inv.Complete, !run.Whole || (inv.Partial && !run.Complete)
	return inv
}

func (inv Inventory) learnReleases(run Outcome, final bool) (releases []Release) {
	for _, release := range inv.Releases {
		if _, named := run.Releases[release.Name]; !named {
			release.Leftover = release.Leftover || (final && release.Inputs != inv.Run.Inputs)
			releases = append(releases, release)
		}
	}
	for name, written := range run.Releases {
		if written || slices.ContainsFunc(inv.Releases, func(r Release) bool { return r.Name == name }) {
			releases = append(releases, Release{Name: name, Inputs: inv.Run.Inputs})
		}
	}
	slices.SortFunc(releases, func(a, b Release) int { return cmp.Compare(a.Name, b.Name) })
	return releases
}

// helmKeeps reports whether an object that the run has not named is still part of a release. Helm
// names what it made beside one only the first time.
func (inv Inventory) helmKeeps(object Object, run Outcome) bool {
	return slices.ContainsFunc(inv.Releases, func(r Release) bool {
		return !r.Leftover && (object.Beside || (r.Name == object.Release && !run.Releases[r.Name]))
	})
}

// keepHolders takes a namespace or a CRD for no leftover while the current version has an object of it.
func (inv Inventory) keepHolders() {
	used := map[string]bool{}
	for _, object := range inv.Objects {
		if !object.Leftover {
			used["Namespace "+object.Namespace], used["CustomResourceDefinition "+object.Resource+"."+object.Group] = true, true
		}
	}
	for i, object := range inv.Objects {
		inv.Objects[i].Leftover = object.Leftover && !used[object.String()]
	}
}

func releaseOf(live *kube.Object) string {
	annotations := live.GetAnnotations()
	if annotations["meta.helm.sh/release-name"] == "" {
		return ""
	}
	return annotations["meta.helm.sh/release-namespace"] + "/" + annotations["meta.helm.sh/release-name"]
}

// IsHook reports whether Helm runs the object at some point of a release, and waits for it itself.
func IsHook(live *kube.Object) bool { return live.GetAnnotations()["helm.sh/hook"] != "" }

func goesByItself(object Object, live *kube.Object) bool {
	policy, _, _ := unstructured.NestedString(live.Object, "spec", "restartPolicy")
	return IsHook(live) || metav1.GetControllerOf(live) != nil || (object.Is("pods") && policy != string(corev1.RestartPolicyAlways)) ||
		object.Is("jobs.batch", "certificatesigningrequests.certificates.k8s.io", "leases.coordination.k8s.io")
}

// madeByKubectl goes by the writers that an object names.
func madeByKubectl(live *kube.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "kubectl") }) &&
		!slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return slices.Contains([]string{"kubeadm", "kube-apiserver", kube.OwnerName}, entry.Manager) && entry.Subresource == ""
		})
}

// isSystem knows the cluster's own objects that applications often write over.
func isSystem(key kube.Key) bool {
	if key.Is("namespaces") {
		return key.Name == metav1.NamespaceDefault || strings.HasPrefix(key.Name, "kube-")
	}
	return strings.HasPrefix(key.Name, "system:") || (key.Is("serviceaccounts") && key.Name == "default") ||
		(key.Namespace == metav1.NamespaceSystem && slices.Contains([]string{"coredns", "kube-dns", "kube-proxy", "kubeadm-config", "kubelet-config"}, key.Name))
}
