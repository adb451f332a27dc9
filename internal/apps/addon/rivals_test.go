package addon

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/cluster/kube"
)

func TestAnAddonTakesNothingFromOthers(t *testing.T) {
	const (
		nginx     = "{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}"
		classless = "{kind: Ingress, metadata: {name: admin, namespace: shop}}"
		balanced  = "{apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}}, metadata: {name: web"
		tlsRoutes = "{kind: CustomResourceDefinition, metadata: {name: tlsroutes.gateway.networking.k8s.io}, spec: {versions: [{served: true, name: "
	)
	for name, test := range map[string]struct {
		addon   Addon
		objects []string
		want    string
	}{
		"another controller":          {Ingress(), []string{nginx, "{kind: Ingress, metadata: {name: a}, spec: {ingressClassName: nginx}}"}, ""},
		"its Ingress has no class":    {Ingress(), []string{nginx, classless}, "publish the Ingress shop/admin"},
		"an Ingress that none serves": {Ingress(), []string{classless}, ""},
		"Traefik with another class":  {Ingress(), []string{"{kind: IngressClass, metadata: {name: edge}, spec: {controller: traefik.io/ingress-controller}}"}, "its own traefik"},
		"Traefik with no class":       {Ingress(), []string{"{kind: Service, metadata: {name: traefik, namespace: traefik}}"}, "the Service traefik/traefik"},
		"a run that was cut off":      {Ingress(), []string{"{kind: Service, metadata: {name: traefik, labels: {" + kube.OwnerLabel + ": slipway}}}"}, ""},
		"an older Gateway API":        {Ingress(), []string{tlsRoutes + "v1alpha2}]}}"}, "needs the version v1"},
		"a current one":               {Ingress(), []string{tlsRoutes + "v1}]}}"}, ""},
		"another balancer":            {LoadBalancer(), []string{balanced + "}}"}, "another balancer has given the Service web"},
		"an earlier address of ours":  {LoadBalancer(), []string{balanced + ", annotations: {metallb.io/ip-allocated-from-pool: slipway}}}"}, ""},
		"a Service that waits":        {LoadBalancer(), []string{"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer}}"}, ""},
		"the user's metrics-server":   {Metrics(), []string{"{kind: APIService, metadata: {name: v1beta1.metrics.k8s.io}}"}, "its own metrics-server"},
	} {
		var objects []*kube.Object
		for _, text := range test.objects {
			object := &kube.Object{}
			if err := yaml.Unmarshal([]byte(text), object); err != nil {
				t.Fatal(err)
			}
			objects = append(objects, object)
		}
		if err := test.addon.CheckNeighbours(objects); (err == nil) != (test.want == "") || (err != nil && !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
