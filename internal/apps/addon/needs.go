package addon

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const gatewayGroup = "gateway.networking.k8s.io"

func text(object *kube.Object, fields ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, fields...)
	return value
}

// Clients are the kinds of object that the add-on may serve.
func (a Addon) Clients() []kube.Ref {
	kind := func(group, resource, version string) kube.Ref {
		return kube.Ref{Key: kube.Key{Group: group, Resource: resource}, Version: version}
	}
	switch a.Name {
	case clusterfile.LoadBalancerAddon:
		return []kube.Ref{kind("", "services", "v1")}
	case clusterfile.IngressAddon:
		return []kube.Ref{kind("networking.k8s.io", "ingresses", "v1"), kind(gatewayGroup, "httproutes", "v1"), kind(gatewayGroup, "grpcroutes", "v1")}
	}
	return []kube.Ref{kind("autoscaling", "horizontalpodautoscalers", "v2")}
}

// Serves reports whether an object does nothing without the add-on, or a program like it.
func (a Addon) Serves(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	switch a.Name {
	case clusterfile.LoadBalancerAddon:
		return kind.Group == "" && kind.Kind == "Service" && text(object, "spec", "type") == "LoadBalancer" && text(object, "spec", "loadBalancerClass") == ""
	case clusterfile.IngressAddon:
		return (kind.Group == "networking.k8s.io" && kind.Kind == "Ingress") || kind.Group == "traefik.io" ||
			(kind.Group == gatewayGroup && (kind.Kind == "Gateway" || strings.HasSuffix(kind.Kind, "Route")))
	}
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "metrics")
	metrics, _ := field.([]any)
	// One that names no metric goes by the processor.
	return kind.Group == "autoscaling" && kind.Kind == "HorizontalPodAutoscaler" && (len(metrics) == 0 || slices.ContainsFunc(metrics, func(each any) bool {
		metric, _ := each.(map[string]any)
		return metric["type"] == "Resource" || metric["type"] == "ContainerResource"
	}))
}

// IsReplacedBy reports whether an object belongs to a program that does the add-on's work.
func (a Addon) IsReplacedBy(object *kube.Object) bool {
	if a.Name == clusterfile.IngressAddon {
		return object.GetKind() == "IngressClass" || object.GetKind() == "GatewayClass"
	}
	return object.GetName() == a.Marker.Name || (a.Name == clusterfile.LoadBalancerAddon && strings.HasSuffix(object.GetKind(), "IPPool"))
}

// Line is what turns the add-on on, under spec.addons.
func (a Addon) Line(file *clusterfile.Clusterfile) string {
	if a.Name == clusterfile.LoadBalancerAddon && slices.ContainsFunc(file.Hosts(), func(h clusterfile.Host) bool { return h.Container == nil }) {
		return a.Field + ": {addresses: [FIRST-LAST]}"
	}
	return a.Field + ": {}"
}

// Application is one of the user's, with the objects that its files and commands describe.
type Application struct {
	Image   string
	Objects []*kube.Object
}

// Lack is an add-on that is off, and that an application needs.
type Lack struct {
	Addon
	Image string
	// Hint names the line to add.
	Hint string
}

// Lacks finds them, but for those whose work one of the applications does itself.
func Lacks(file *clusterfile.Clusterfile, applications []Application) (lacks []Lack) {
	for _, a := range All() {
		if a.IsOn(file) || slices.ContainsFunc(applications, func(each Application) bool { return slices.ContainsFunc(each.Objects, a.IsReplacedBy) }) {
			continue
		}
		for _, each := range applications {
			if at := slices.IndexFunc(each.Objects, a.Serves); at >= 0 {
				lacks = append(lacks, Lack{a, each.Image, fmt.Sprintf("%s has the %s %s, which needs an add-on that is off: add the line `%s` under spec.addons",
					each.Image, each.Objects[at].GetKind(), each.Objects[at].GetName(), a.Line(file))})
			}
		}
	}
	return lacks
}
