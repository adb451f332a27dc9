package addon

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const gatewayGroup = "gateway.networking.k8s.io"

// Ingress is Traefik.
func Ingress() Addon {
	return Addon{
		Name: clusterfile.IngressAddon, Field: "ingress", Programs: []Program{traefik}, Sources: []Source{TraefikSource, GatewayAPISource},
		Ports: []uint16{80, 443}, Marker: marker("networking.k8s.io", "ingressclasses", "traefik"),
		particulars: ingress{},
	}
}

type ingress struct{}

func (ingress) turnOn(addons *clusterfile.Addons, version string) {
	addons.Ingress = &clusterfile.Addon{Version: version}
}

func (ingress) turnOff(addons *clusterfile.Addons) { addons.Ingress = nil }

func (ingress) leastSettings(*clusterfile.Clusterfile) string { return "{}" }

func (ingress) Variables(file *clusterfile.Clusterfile, nodes []records.Node) clusterfile.Env {
	balanced, addresses := LoadBalancer().IsOn(file), []string{}
	// A Gateway's status has room for no more.
	const most = 16
	for _, node := range nodes {
		for _, address := range node.Addresses {
			if !balanced && len(addresses) < most {
				addresses = append(addresses, address.Addr().String())
			}
		}
	}
	return clusterfile.Env{"BALANCED": strconv.FormatBool(balanced), "NODE_ADDRESSES": asJSON(addresses)}
}

func (ingress) Clients() []kube.Ref {
	return []kube.Ref{kindOf("networking.k8s.io", "ingresses", "v1"), kindOf(gatewayGroup, "httproutes", "v1"), kindOf(gatewayGroup, "grpcroutes", "v1")}
}

func (ingress) Serves(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	return (kind.Group == "networking.k8s.io" && kind.Kind == "Ingress") || kind.Group == "traefik.io" ||
		(kind.Group == gatewayGroup && (kind.Kind == "Gateway" || strings.HasSuffix(kind.Kind, "Route")))
}

func (ingress) isReplacedBy(object *kube.Object) bool {
	return object.GetKind() == "IngressClass" || object.GetKind() == "GatewayClass"
}

func (ingress) Neighbours() (refs []kube.Ref, kinds []schema.GroupVersionKind) {
	// Another installation may have objects of these names too.
	own := func(group, resource string) kube.Ref {
		return kube.Ref{Key: kube.Key{Group: group, Resource: resource, Namespace: "traefik", Name: "traefik"}, Version: "v1"}
	}
	refs = []kube.Ref{
		Ingress().Marker, own("", "services"), own("", "serviceaccounts"), own("apps", "daemonsets"), marker(gatewayGroup, "gatewayclasses", "traefik"),
	}
	for _, resource := range []string{"gateways", "httproutes", "grpcroutes", "tlsroutes", "backendtlspolicies"} {
		refs = append(refs, marker("apiextensions.k8s.io", "customresourcedefinitions", resource+"."+gatewayGroup))
	}
	for _, kind := range []string{"IngressClass", "Ingress"} {
		kinds = append(kinds, schema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: kind})
	}
	return refs, kinds
}

func (ingress) conflictWith(foreign []*kube.Object) string {
	otherController := slices.ContainsFunc(foreign, func(o *kube.Object) bool { return o.GetKind() == "IngressClass" })
	for _, object := range foreign {
		switch kind := object.GetKind(); {
		case kind == "Ingress":
			// Traefik takes these whichever class is the default, and knows nothing of another controller's logins and allow-lists.
			if otherController && kube.Text(object, "spec", "ingressClassName") == "" && object.GetAnnotations()["kubernetes.io/ingress.class"] == "" {
				return "Traefik would also publish the " + describe(object) + ", which has no class: set its ingressClassName"
			}
		case strings.HasSuffix(object.GetName(), "."+gatewayGroup):
			if !servesV1(object) {
				return "Traefik needs the version v1 of the " + describe(object) + ": upgrade the cluster's Gateway API"
			}
		case kind != "IngressClass" || object.GetName() == Ingress().Marker.Name || kube.Text(object, "spec", "controller") == "traefik.io/ingress-controller":
			return ownInstallation(traefik, object)
		}
	}
	return ""
}

func servesV1(crd *kube.Object) bool {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return slices.ContainsFunc(versions, func(each any) bool {
		version, _ := each.(map[string]any)
		return version["name"] == "v1" && version["served"] == true
	})
}
