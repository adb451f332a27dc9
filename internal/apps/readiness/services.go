package readiness

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
)

// lacksAddress knows a Service that waits for a load balancer, which kstatus calls ready.
func lacksAddress(live *kube.Object) bool {
	return live != nil && addon.LoadBalancer().Serves(live) && !addon.HasAddress(live)
}

// findBalancer asks only if it matters. Without the add-on, such a Service may be meant for its node ports.
func (s *Seen) findBalancer(ctx context.Context, api *kube.API) error {
	if !slices.ContainsFunc(s.Objects, func(o inventory.Object) bool { return lacksAddress(s.Live[o.Key]) }) {
		return nil
	}
	controller := kube.Ref{Key: kube.Key{Group: "apps", Resource: "deployments", Namespace: "metallb-system", Name: "controller"}, Version: "v1"}
	live, err := api.ReadAll(ctx, []kube.Ref{controller})
	s.Balanced = live[controller.Key] != nil && kube.IsOurs(live[controller.Key])
	return err
}

// classOf names the class of an Ingress, if it is one and has one.
func classOf(object inventory.Object, live *kube.Object) string {
	if live == nil || !object.Is("ingresses.networking.k8s.io") {
		return ""
	}
	class, _, _ := unstructured.NestedString(live.Object, "spec", "ingressClassName")
	return class
}

// findClasses speaks only with the add-on ingress. Without it, a controller may be yet to come.
func (s *Seen) findClasses(ctx context.Context, api *kube.API) error {
	ours := addon.Ingress().Marker
	var refs []kube.Ref
	for _, object := range s.Objects {
		ref := ours
		if ref.Name = classOf(object, s.Live[object.Key]); ref.Name != "" && ref.Name != ours.Name {
			refs = append(refs, ref)
		}
	}
	if len(refs) == 0 {
		return nil
	}
	live, err := api.ReadAll(ctx, append(refs, ours))
	for _, ref := range refs {
		if live[ref.Key] == nil && live[ours.Key] != nil && kube.IsOurs(live[ours.Key]) {
			s.MissingClasses = append(s.MissingClasses, ref.Name)
		}
	}
	return err
}

// unreachable says what keeps clients from a Service, an Ingress or an aggregated API.
func (s Seen) unreachable(object inventory.Object, live *kube.Object) (Waiting, bool) {
	if s.Balanced && lacksAddress(live) {
		return Waiting{object, "no address yet", &Fault{Kind: Blocked,
			Cause: "it gets no address: addons.loadBalancer has none left, or not the one that it asks for; `kubectl describe` tells which"}}, true
	} else if class := classOf(object, live); slices.Contains(s.MissingClasses, class) {
		return Waiting{object, "not served", &Fault{Kind: Blocked,
			Cause: "nothing serves it, since there is no IngressClass " + class + ": name the class traefik, or none"}}, true
	} else if !object.Is("apiservices.apiregistration.k8s.io") {
		return Waiting{}, false
	}
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	waiting := Waiting{Object: object, Progress: "not available"}
	for _, each := range conditions {
		if condition, _ := each.(map[string]any); condition["type"] == "Available" && condition["status"] == "True" {
			return Waiting{}, false
		} else if reason, given := condition["reason"].(string); given {
			waiting.Progress = "not available: " + reason
		}
	}
	// As a fault, it does not pass for progress while its pod keeps exiting.
	waiting.Fault = &Fault{Kind: Retried, Cause: waiting.Progress}
	return waiting, true
}
