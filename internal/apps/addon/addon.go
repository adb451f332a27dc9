// Package addon knows the add-ons of spec.addons: applications whose images Slipway makes itself. It says
// which images a Clusterfile means, and what they are told. Package addonimage makes them.
package addon

import (
	"slices"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Addon is one of them.
type Addon struct {
	// Name is the application's, and Field its key under spec.addons.
	Name, Field string
	// Programs run in its pods. The first gives the add-on its version.
	Programs []Program
	Sources  []Source
	// Ports are those that it takes on every node.
	Ports []uint16
	// Marker is an object that any installation of those programs has.
	Marker kube.Ref
	// Takes are further objects of the add-on's, whose names another installation may have too.
	Takes []kube.Ref
}

// All returns them in the order in which they run.
func All() []Addon { return []Addon{Metrics(), LoadBalancer(), Ingress()} }

// Metrics is metrics-server.
func Metrics() Addon {
	return Addon{
		Name: clusterfile.MetricsAddon, Field: "metrics", Programs: []Program{metricsServer}, Sources: []Source{MetricsServerSource},
		Marker: marker("apiregistration.k8s.io", "apiservices", "v1beta1.metrics.k8s.io"),
	}
}

// LoadBalancer is MetalLB.
func LoadBalancer() Addon {
	const speakerHealthPort = 17472
	return Addon{
		Name: clusterfile.LoadBalancerAddon, Field: "loadBalancer", Programs: []Program{metalLBController, metalLBSpeaker}, Sources: []Source{MetalLBSource},
		Ports: []uint16{install.SpeakerPort, speakerHealthPort}, Marker: marker("apiextensions.k8s.io", "customresourcedefinitions", "ipaddresspools.metallb.io"),
	}
}

// Ingress is Traefik.
func Ingress() Addon {
	own := func(group, resource string) kube.Ref {
		return kube.Ref{Key: kube.Key{Group: group, Resource: resource, Namespace: "traefik", Name: "traefik"}, Version: "v1"}
	}
	return Addon{
		Name: clusterfile.IngressAddon, Field: "ingress", Programs: []Program{traefik}, Sources: []Source{TraefikSource, GatewayAPISource},
		Ports: []uint16{80, 443}, Marker: marker("networking.k8s.io", "ingressclasses", "traefik"),
		Takes: []kube.Ref{
			own("", "services"), own("", "serviceaccounts"), own("apps", "daemonsets"), marker(gatewayGroup, "gatewayclasses", "traefik"),
		},
	}
}

func marker(group, resource, name string) kube.Ref {
	return kube.Ref{Key: kube.Key{Group: group, Resource: resource, Name: name}, Version: "v1"}
}

// ManagedBy is the label with which the add-ons' objects name Slipway.
const ManagedBy = "app.kubernetes.io/managed-by"

// IsOurs tells an add-on's object from one of the same name that the user has installed.
func IsOurs(object *kube.Object) bool { return object.GetLabels()[ManagedBy] == kube.OwnerName }

// Of returns the add-on that an application or its image is.
func Of(image string) (Addon, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(a Addon) bool { return a.Name == inventory.NameOf(image) }); i >= 0 {
		return all[i], true
	}
	return Addon{}, false
}

// Is reports whether an application or its image is an add-on.
func Is(image string) bool {
	_, is := Of(image)
	return is
}

// IsOn reports whether the Clusterfile turns it on.
func (a Addon) IsOn(file *clusterfile.Clusterfile) bool {
	_, on := file.Spec.Addons.Versions()[a.Name]
	return on
}

// At returns a Clusterfile in which the add-on is on, and has that version.
func (a Addon) At(file *clusterfile.Clusterfile, version string) *clusterfile.Clusterfile {
	result := *file
	switch addons := &result.Spec.Addons; a.Name {
	case clusterfile.IngressAddon:
		addons.Ingress = &clusterfile.Addon{Version: version}
	case clusterfile.MetricsAddon:
		addons.Metrics = &clusterfile.Addon{Version: version}
	default:
		addons.LoadBalancer = &clusterfile.LoadBalancer{Addresses: listed(file), Version: version}
	}
	return &result
}

// Off returns a Clusterfile without the add-on and its Configs.
func (a Addon) Off(file *clusterfile.Clusterfile) *clusterfile.Clusterfile {
	result := *file
	result.Configs = slices.DeleteFunc(slices.Clone(file.Configs), func(config clusterfile.Config) bool { return config.Spec.Match == a.Name })
	switch addons := &result.Spec.Addons; a.Name {
	case clusterfile.IngressAddon:
		addons.Ingress = nil
	case clusterfile.MetricsAddon:
		addons.Metrics = nil
	default:
		addons.LoadBalancer = nil
	}
	return &result
}
