package addon

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Neighbours says what must be read of a cluster before the add-on is added: single objects, and whole kinds.
func (a Addon) Neighbours() (refs []kube.Ref, kinds []schema.GroupVersionKind) {
	refs = append([]kube.Ref{a.Marker}, a.Takes...)
	switch a.Name {
	case clusterfile.LoadBalancerAddon:
		kinds = []schema.GroupVersionKind{{Version: "v1", Kind: "Service"}}
	case clusterfile.IngressAddon:
		for _, kind := range []string{"IngressClass", "Ingress"} {
			kinds = append(kinds, schema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: kind})
		}
		for _, resource := range []string{"gateways", "httproutes", "grpcroutes", "tlsroutes", "backendtlspolicies"} {
			refs = append(refs, marker("apiextensions.k8s.io", "customresourcedefinitions", resource+"."+gatewayGroup))
		}
	}
	return refs, kinds
}

// CheckNeighbours refuses to write over an installation of the user's, or to take objects that another program serves.
func (a Addon) CheckNeighbours(objects []*kube.Object) error {
	otherController := slices.ContainsFunc(objects, func(o *kube.Object) bool { return o.GetKind() == "IngressClass" && !IsOurs(o) })
	for _, object := range objects {
		if problem := a.conflictWith(object, otherController); problem != "" && !IsOurs(object) {
			return fmt.Errorf("addons.%s: %s, or leave the add-on off", a.Field, problem)
		}
	}
	return nil
}

func (a Addon) conflictWith(object *kube.Object, otherController bool) string {
	kind, marks := object.GetKind(), object.GetAnnotations()
	name := kind + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	switch {
	case kind == "Ingress":
		// Traefik takes these whichever class is the default, and knows nothing of another controller's logins and allow-lists.
		if otherController && text(object, "spec", "ingressClassName") == "" && marks["kubernetes.io/ingress.class"] == "" {
			return "Traefik would also publish the " + name + ", which has no class: set its ingressClassName"
		}
	case kind == "Service" && a.Name == clusterfile.LoadBalancerAddon:
		if a.Serves(object) && HasAddress(object) && marks["metallb.io/ip-allocated-from-pool"] == "" {
			return "MetalLB would replace the address that another balancer has given the " + name + ": remove that balancer and the address"
		}
	case strings.HasSuffix(object.GetName(), "."+gatewayGroup):
		if !servesV1(object) {
			return "Traefik needs the version v1 of the " + name + ": upgrade the cluster's Gateway API"
		}
	case kind != "IngressClass" || object.GetName() == a.Marker.Name || text(object, "spec", "controller") == "traefik.io/ingress-controller":
		return fmt.Sprintf("the cluster has its own %s, with the %s: remove that first", a.Programs[0].Project, name)
	}
	return ""
}

// HasAddress reports whether a balancer has given a Service one.
func HasAddress(service *kube.Object) bool {
	addresses, _, _ := unstructured.NestedSlice(service.Object, "status", "loadBalancer", "ingress")
	return len(addresses) > 0
}

func servesV1(crd *kube.Object) bool {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return slices.ContainsFunc(versions, func(each any) bool {
		version, _ := each.(map[string]any)
		return version["name"] == "v1" && version["served"] == true
	})
}
