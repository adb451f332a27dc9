package readiness

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatClientsCannotReachIsNotReady(t *testing.T) {
	const (
		service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, clusterIP: 10.96.0.9}, status: {loadBalancer: {ingress: [%s]}}}`
		api     = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}, status: {conditions: [{type: Available, status: "%s", reason: MissingEndpoints}]}}`
	)
	for _, test := range []struct {
		resource, manifest string
		balanced           bool
		want               string
	}{
		{"services", fmt.Sprintf(service, ""), true, "it gets no address"},
		{"services", fmt.Sprintf(service, ""), false, ""},
		{"services", fmt.Sprintf(service, "{ip: 192.0.2.9}"), true, ""},
		{"apiservices", fmt.Sprintf(api, "False"), false, "not available: MissingEndpoints"},
		{"apiservices", fmt.Sprintf(api, "True"), false, ""},
	} {
		seen := seenWith(t, test.resource, test.manifest)
		seen.Balanced = test.balanced
		if report := Check(seen); report.Ready() != (test.want == "") || !strings.Contains(fmt.Sprint(report.Waiting), test.want) {
			t.Errorf("%+v: got %v", test, report.Waiting)
		}
	}
}

func TestAnIngressOfAMissingClassIsNotReady(t *testing.T) {
	for class, ready := range map[string]bool{"nginx": false, "traefik": true, "": true} {
		seen := seenWith(t, "ingresses", "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {ingressClassName: '"+class+"'}}")
		if seen.MissingClasses = []string{"nginx"}; Check(seen).Ready() != ready {
			t.Errorf("class %q: got %v", class, Check(seen).Waiting)
		}
	}
}
