package addon

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Metrics is metrics-server.
func Metrics() Addon {
	return Addon{
		Name: clusterfile.MetricsAddon, Field: "metrics", Programs: []Program{metricsServer}, Sources: []Source{MetricsServerSource},
		Marker:      marker("apiregistration.k8s.io", "apiservices", "v1beta1.metrics.k8s.io"),
		particulars: metrics{},
	}
}

type metrics struct{}

func (metrics) turnOn(addons *clusterfile.Addons, version string) {
	addons.Metrics = &clusterfile.Addon{Version: version}
}

func (metrics) turnOff(addons *clusterfile.Addons) { addons.Metrics = nil }

func (metrics) leastSettings(*clusterfile.Clusterfile) string { return "{}" }

func (metrics) Variables(*clusterfile.Clusterfile, []records.Node) clusterfile.Env { return nil }

func (metrics) Clients() []kube.Ref {
	return []kube.Ref{kindOf("autoscaling", "horizontalpodautoscalers", "v2")}
}

func (metrics) Serves(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "metrics")
	named, _ := field.([]any)
	// One that names no metric goes by the processor.
	return kind.Group == "autoscaling" && kind.Kind == "HorizontalPodAutoscaler" && (len(named) == 0 || slices.ContainsFunc(named, func(each any) bool {
		metric, _ := each.(map[string]any)
		return metric["type"] == "Resource" || metric["type"] == "ContainerResource"
	}))
}

func (metrics) isReplacedBy(object *kube.Object) bool {
	return object.GetName() == Metrics().Marker.Name
}

func (metrics) Neighbours() ([]kube.Ref, []schema.GroupVersionKind) {
	return []kube.Ref{Metrics().Marker}, nil
}

func (metrics) conflictWith(foreign []*kube.Object) string {
	if len(foreign) == 0 {
		return ""
	}
	return ownInstallation(metricsServer, foreign[0])
}
