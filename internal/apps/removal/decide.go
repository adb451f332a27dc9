package removal

import (
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// Verdict is the fate of one object.
type Verdict struct {
	inventory.Object
	// Stays says why, and is empty if the object goes.
	Stays string
}

// Going returns the objects that do.
func Going(verdicts []Verdict) []Verdict {
	return slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Stays != "" })
}

const holdsData = "it holds data, which goes only with --delete-volumes"

type decision struct {
	Goal
	Survey
	verdicts []Verdict
	// going also has the objects that have gone already, whose dependents are about to.
	going  map[types.UID]bool
	owners map[types.UID][]metav1.OwnerReference
}

// Decide gives a Verdict on each object of the goal that exists, on the claims that its workloads have made, and on
// Helm's records of its releases. staying are the other applications.
func Decide(goal Goal, survey Survey, staying []inventory.Inventory, deleteVolumes bool) []Verdict {
	d := &decision{Goal: goal, Survey: survey, going: map[types.UID]bool{}, owners: map[types.UID][]metav1.OwnerReference{}}
	for _, listed := range survey.Around {
		d.owners[listed.Meta.UID] = listed.Meta.OwnerReferences
	}
	for _, object := range goal.objects() {
		// One that has been made again under the name is someone else's.
		if d.going[object.UID] = true; survey.Live[object.Key] != nil && survey.Live[object.Key].GetUID() == object.UID {
			d.verdicts = append(d.verdicts, Verdict{Object: object})
		}
	}
	d.keep(func(object inventory.Object) string { return usedBy(staying, object) })
	d.keep(func(object inventory.Object) string {
		if d.Live[object.Key].GetAnnotations()["helm.sh/resource-policy"] == "keep" && !deleteVolumes {
			return "its chart asks to keep it, so it goes only with --delete-volumes"
		}
		return ""
	})
	d.addUnlisted()
	d.keep(func(object inventory.Object) string {
		if object.Is(claims, "persistentvolumes", "volumesnapshots.snapshot.storage.k8s.io") && !deleteVolumes {
			return holdsData
		}
		return d.usedByAPod(object)
	})
	d.keep(d.boundToAClaim)
	d.keep(d.ownsData)
	d.keep(d.holdsOthers)
	return d.verdicts
}

// keep asks about each object that is still to go.
func (d *decision) keep(why func(inventory.Object) string) {
	for i, verdict := range d.verdicts {
		if verdict.Stays == "" {
			d.verdicts[i].Stays = why(verdict.Object)
			d.going[verdict.UID] = d.verdicts[i].Stays == ""
		}
	}
}

func usedBy(staying []inventory.Inventory, object inventory.Object) string {
	for _, other := range staying {
		if !other.Removed && slices.ContainsFunc(other.Objects, func(o inventory.Object) bool { return o.UID == object.UID && !o.Leftover }) {
			return "the application " + other.Name + " has it too"
		}
	}
	return ""
}

// addUnlisted adds what no command has made, and so no inventory lists.
func (d *decision) addUnlisted() {
	for _, listed := range d.Around {
		object := inventory.Object{Ref: listed.Ref, UID: listed.Meta.UID, Owned: true, Optional: true, Leftover: !d.Whole}
		_, decided := d.going[object.UID]
		switch labels := listed.Meta.Labels; {
		case decided:
			continue
		case listed.Is("secrets") && labels["owner"] == "helm" && d.hasRelease(listed.Namespace+"/"+labels["name"]):
			object.Kind = "Secret"
		case listed.Is(claims) && !isScratch(listed) && (d.goesWithAnOwner(object.UID) || d.isFromATemplate(listed)):
			object.Kind = "PersistentVolumeClaim"
		default:
			continue
		}
		d.verdicts, d.going[object.UID] = append(d.verdicts, Verdict{Object: object}), true
	}
}

// isScratch knows the claim of an ephemeral volume.
func isScratch(claim kube.Listed) bool {
	owner := metav1.GetControllerOf(&claim.Meta)
	return owner != nil && owner.Kind == "Pod"
}

func (d *decision) isFromATemplate(claim kube.Listed) bool {
	return slices.ContainsFunc(d.Around, func(set kube.Listed) bool {
		if !set.Is(sets) || set.Namespace != claim.Namespace || !d.goes(set.Meta.UID) || d.Live[set.Key] == nil {
			return false
		}
		templates, _, _ := unstructured.NestedSlice(d.Live[set.Key].Object, "spec", "volumeClaimTemplates")
		return slices.ContainsFunc(templates, func(each any) bool {
			template, _ := each.(map[string]any)
			name, _, _ := unstructured.NestedString(template, "metadata", "name")
			ordinal, found := strings.CutPrefix(claim.Name, name+"-"+set.Name+"-")
			_, err := strconv.ParseUint(ordinal, 10, 32)
			return found && err == nil
		})
	})
}

// ancestors returns an object's owners, and theirs.
func (d *decision) ancestors(uid types.UID) []types.UID {
	all := []types.UID{uid}
	for i := 0; i < len(all); i++ {
		for _, owner := range d.owners[all[i]] {
			if !slices.Contains(all, owner.UID) {
				all = append(all, owner.UID)
			}
		}
	}
	return all[1:]
}

func (d *decision) goesWithAnOwner(uid types.UID) bool {
	return slices.ContainsFunc(d.ancestors(uid), func(owner types.UID) bool { return d.going[owner] })
}

func (d *decision) goes(uid types.UID) bool {
	going, decided := d.going[uid]
	return going || (!decided && d.goesWithAnOwner(uid))
}

// usedByAPod also covers a script that makes a password only on its first run, and so seems to have dropped it.
func (d *decision) usedByAPod(object inventory.Object) string {
	for _, pod := range d.Pods {
		if pod.Namespace == object.Namespace && pod.DeletionTimestamp == nil && object.Group == "" &&
			slices.Contains(usedBySpec(pod.Spec)[object.Resource], object.Name) && !d.goes(pod.UID) {
			return "the pod " + pod.Name + " uses it"
		}
	}
	return ""
}

func (d *decision) boundToAClaim(volume inventory.Object) string {
	if !volume.Is("persistentvolumes") {
		return ""
	}
	bound, _, _ := unstructured.NestedString(d.Live[volume.Key].Object, "spec", "claimRef", "uid")
	for _, claim := range d.Around {
		if claim.Is(claims) && string(claim.Meta.UID) == bound && !d.goes(claim.Meta.UID) {
			return "the claim " + path.Join(claim.Namespace, claim.Name) + " is bound to it"
		}
	}
	return ""
}

// ownsData keeps an object that would take a claim that stays with it. A StatefulSet can be told not to.
func (d *decision) ownsData(object inventory.Object) string {
	for _, claim := range d.verdicts {
		if claim.Is(claims) && claim.Stays != "" && !object.Is(sets) && slices.Contains(d.ancestors(claim.UID), object.UID) {
			return "it owns the claim " + claim.Name + ", which stays"
		}
	}
	return ""
}

// holdsOthers keeps a namespace or a CRD that would take anything with it that is not to go.
func (d *decision) holdsOthers(object inventory.Object) string {
	if object.Is("namespaces") && d.Unlisted != nil {
		return "not all that it holds can be listed: " + d.Unlisted.Error()
	}
	for _, listed := range d.Around {
		holds := (object.Is("namespaces") && listed.Namespace == object.Name) || (object.Is(definitions) && listed.Is(object.Name))
		ending := listed.Meta.DeletionTimestamp != nil && !listed.Is(claims)
		if holds && !ending && !d.goes(listed.Meta.UID) && !d.comesByItself(listed) {
			return "it holds " + listed.Resource + " " + path.Join(listed.Namespace, listed.Name)
		}
	}
	return ""
}

// comesByItself knows what Kubernetes puts into a namespace, and what programs keep there only while they run.
func (d *decision) comesByItself(listed kube.Listed) bool {
	switch {
	case listed.Is("endpoints"):
		return slices.ContainsFunc(d.Objects, func(o inventory.Object) bool {
			return o.Is("services") && o.Namespace == listed.Namespace && o.Name == listed.Name && d.going[o.UID]
		})
	case listed.Is("serviceaccounts"):
		return listed.Name == "default"
	case listed.Is("configmaps"):
		return listed.Name == "kube-root-ca.crt"
	}
	return listed.Is("leases.coordination.k8s.io")
}
