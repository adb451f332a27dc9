// Package readiness says whether an application runs, and if not, why.
package readiness

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// Seen is an application as the API has it at one moment.
type Seen struct {
	inventory.Inventory
	// Live has those of its objects that exist.
	Live map[kube.Key]*kube.Object
	// Made are the workloads that operators have made for its custom resources, which are in Live too. Unanswered are
	// new resources of which no operator has said anything yet.
	Made       []inventory.Object
	Unanswered []kube.Key
	// Balanced says that the add-on loadBalancer is there to give its Services an address, if any lacks one.
	Balanced bool
	// MissingClasses are those that its Ingresses name, and that a cluster with the add-on ingress lacks.
	MissingClasses []string
	// Workloads are those of the namespaces in which it has any.
	kube.Workloads
	Err error
}

// Ready reports whether its commands have ended well, and all that they are known to have made is ready.
func (s Seen) Ready() bool { return s.Err == nil && s.Complete && !s.Removed && Check(s).Ready() }

// Look reads an application's objects.
func Look(ctx context.Context, api *kube.API, inv inventory.Inventory) Seen {
	seen := Seen{Inventory: inv}
	if seen.Live, seen.Err = api.ReadAll(ctx, inv.Refs()); seen.Err == nil {
		seen.Err = errors.Join(seen.followOperators(ctx, api), seen.findBalancer(ctx, api), seen.findClasses(ctx, api))
	}
	var namespaces []string
	for _, object := range seen.All() {
		if (object.Group == "apps" || object.Is("jobs.batch", "pods", "persistentvolumeclaims")) && !slices.Contains(namespaces, object.Namespace) {
			namespaces = append(namespaces, object.Namespace)
		}
	}
	if len(namespaces) > 0 && seen.Err == nil {
		seen.Workloads, seen.Err = api.Workloads(ctx, namespaces)
	}
	return seen
}

// All returns the inventory's objects, and those that were Made.
func (s Seen) All() []inventory.Object { return slices.Concat(s.Objects, s.Made) }

// followOperators is needed because few custom resources have a status that kstatus understands.
func (s *Seen) followOperators(ctx context.Context, api *kube.API) error {
	// An operator may have to be elected first.
	const firstAnswer = time.Minute
	owners := map[string][]types.UID{}
	for _, object := range s.Objects {
		live := s.Live[object.Key]
		if live == nil || !object.IsCustom() || object.Leftover {
			continue
		}
		owners[object.Namespace] = append(owners[object.Namespace], live.GetUID())
		if live.Object["status"] == nil && time.Since(live.GetCreationTimestamp().Time) < firstAnswer && api.HasStatus(ctx, object.Ref) {
			s.Unanswered = append(s.Unanswered, object.Key)
		}
	}
	var refs []kube.Ref
	for namespace, uids := range owners {
		for _, key := range []kube.Key{{Group: "apps", Resource: "deployments"}, {Group: "apps", Resource: "statefulsets"}, {Group: "apps", Resource: "daemonsets"}, {Resource: "pods"}} {
			key.Namespace = namespace
			all, err := api.ListLike(ctx, kube.Ref{Key: key, Version: "v1"})
			if err != nil {
				return err
			}
			for _, listed := range all {
				if slices.ContainsFunc(listed.Meta.OwnerReferences, func(o metav1.OwnerReference) bool { return slices.Contains(uids, o.UID) }) {
					refs = append(refs, listed.Ref)
				}
			}
		}
	}
	made, err := api.ReadAll(ctx, refs)
	for _, ref := range refs {
		if live := made[ref.Key]; live != nil && s.Live[ref.Key] == nil {
			s.Live[ref.Key], s.Made = live, append(s.Made, inventory.Object{Ref: ref, Kind: live.GetKind(), UID: live.GetUID(), Optional: true})
		}
	}
	return err
}
