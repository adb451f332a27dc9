// Package removal decides which of an application's objects can go.
package removal

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	claims      = "persistentvolumeclaims"
	sets        = "statefulsets.apps"
	definitions = "customresourcedefinitions.apiextensions.k8s.io"
)

// Goal is to remove an application, or only its leftovers.
type Goal struct {
	inventory.Inventory
	Whole bool
}

// objects returns those that it is about.
func (g Goal) objects() []inventory.Object {
	return slices.DeleteFunc(slices.Clone(g.Objects), func(o inventory.Object) bool { return !o.Owned || (!g.Whole && !o.Leftover) })
}

func (g Goal) hasRelease(name string) bool {
	return slices.ContainsFunc(g.Releases, func(r inventory.Release) bool { return r.Name == name && (g.Whole || r.Leftover) })
}

// Survey is what a Goal's objects hold and own.
type Survey struct {
	// Live has those of the application's objects that exist, and the StatefulSets that are Around.
	Live map[kube.Key]*kube.Object
	// Around is all that is in their namespaces or of their CRDs, and every claim.
	Around []kube.Listed
	Pods   []corev1.Pod
	// Unlisted says why there may be more in a namespace.
	Unlisted error
}

// Look makes a Survey.
func Look(ctx context.Context, api *kube.API, goal Goal) (survey Survey, err error) {
	if survey.Live, err = api.ReadAll(ctx, goal.Refs()); err != nil {
		return survey, err
	}
	lists := []kube.Ref{{Key: kube.Key{Resource: claims}, Version: "v1"}}
	var namespaces []string
	for _, object := range goal.objects() {
		if namespaces = append(namespaces, object.Namespace); object.Is("namespaces") {
			namespaces = append(namespaces, object.Name)
		} else if live := survey.Live[object.Key]; live != nil && object.Is(definitions) {
			lists = append(lists, instancesOf(live))
		}
	}
	for _, release := range goal.Releases {
		namespaces = append(namespaces, path.Dir(release.Name))
	}
	slices.Sort(namespaces)
	namespaces = slices.DeleteFunc(slices.Compact(namespaces), func(name string) bool { return name == "" })
	resources, unlisted := api.NamespacedResources()
	for _, resource := range slices.DeleteFunc(resources, func(r kube.Ref) bool { return r.Is(claims, "events", "events.events.k8s.io") }) {
		for _, resource.Namespace = range namespaces {
			lists = append(lists, resource)
		}
	}
	for _, like := range lists {
		listed, err := api.ListLike(ctx, like)
		if err != nil {
			return survey, err
		}
		survey.Around = append(survey.Around, listed...)
	}
	var refs []kube.Ref
	for _, listed := range survey.Around {
		if listed.Is(sets) && len(listed.Meta.OwnerReferences) > 0 {
			refs = append(refs, listed.Ref)
		}
	}
	made, err := api.ReadAll(ctx, refs)
	if maps.Copy(survey.Live, made); err != nil {
		return survey, err
	}
	workloads, err := api.Workloads(ctx, namespaces)
	survey.Pods, survey.Unlisted = workloads.Pods, unlisted
	return survey, err
}

func instancesOf(definition *kube.Object) (like kube.Ref) {
	like.Resource, like.Group, _ = strings.Cut(definition.GetName(), ".")
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	for _, each := range versions {
		if version, _ := each.(map[string]any); version["served"] == true && (like.Version == "" || version["storage"] == true) {
			like.Version, _ = version["name"].(string)
		}
	}
	return like
}
