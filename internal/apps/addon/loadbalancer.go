package addon

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// LoadBalancer is MetalLB.
func LoadBalancer() Addon {
	const speakerHealthPort = 17472
	return Addon{
		Name: clusterfile.LoadBalancerAddon, Field: "loadBalancer", Programs: []Program{metalLBController, metalLBSpeaker}, Sources: []Source{MetalLBSource},
		Ports: []uint16{install.SpeakerPort, speakerHealthPort}, Marker: marker("apiextensions.k8s.io", "customresourcedefinitions", "ipaddresspools.metallb.io"),
		particulars: loadBalancer{},
	}
}

type loadBalancer struct{}

func (loadBalancer) turnOn(addons *clusterfile.Addons, version string) {
	addons.LoadBalancer = &clusterfile.LoadBalancer{Addresses: listed(*addons), Version: version}
}

func (loadBalancer) turnOff(addons *clusterfile.Addons) { addons.LoadBalancer = nil }

func (loadBalancer) leastSettings(file *clusterfile.Clusterfile) string {
	if slices.ContainsFunc(file.Hosts(), func(h clusterfile.Host) bool { return h.Container == nil }) {
		return "{addresses: [FIRST-LAST]}"
	}
	return "{}"
}

func (loadBalancer) Variables(file *clusterfile.Clusterfile, nodes []records.Node) clusterfile.Env {
	return clusterfile.Env{"POOLS": asJSON(pools(file, nodes))}
}

func (loadBalancer) Clients() []kube.Ref { return []kube.Ref{kindOf("", "services", "v1")} }

func (loadBalancer) Serves(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	return kind.Group == "" && kind.Kind == "Service" && kube.Text(object, "spec", "type") == "LoadBalancer" && kube.Text(object, "spec", "loadBalancerClass") == ""
}

func (loadBalancer) isReplacedBy(object *kube.Object) bool {
	return object.GetName() == LoadBalancer().Marker.Name || strings.HasSuffix(object.GetKind(), "IPPool")
}

func (loadBalancer) Neighbours() ([]kube.Ref, []schema.GroupVersionKind) {
	return []kube.Ref{LoadBalancer().Marker}, []schema.GroupVersionKind{{Version: "v1", Kind: "Service"}}
}

func (l loadBalancer) conflictWith(foreign []*kube.Object) string {
	for _, object := range foreign {
		if object.GetKind() != "Service" {
			return ownInstallation(metalLBController, object)
		} else if l.Serves(object) && HasAddress(object) && object.GetAnnotations()["metallb.io/ip-allocated-from-pool"] == "" {
			return "MetalLB would replace the address that another balancer has given the " + describe(object) + ": remove that balancer and the address"
		}
	}
	return ""
}

// HasAddress reports whether a balancer has given a Service one.
func HasAddress(service *kube.Object) bool {
	addresses, _, _ := unstructured.NestedSlice(service.Object, "status", "loadBalancer", "ingress")
	return len(addresses) > 0
}
