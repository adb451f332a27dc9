package staticpod

import "testing"

func TestProbeURL(t *testing.T) {
	for container, want := range map[string]string{
		`{livenessProbe: {httpGet: {host: 127.0.0.1, path: /healthz, port: 10257, scheme: HTTPS}}}`: "https://127.0.0.1:10257/healthz",
		`{ports: [{name: probe-port, containerPort: 2381}], livenessProbe: {httpGet: {path: /livez}},
		  readinessProbe: {httpGet: {host: "::1", path: /readyz, port: probe-port}}}`: "http://[::1]:2381/readyz",
		`{}`: "",
	} {
		if got, err := probeURL([]byte("{spec: {containers: [" + container + "]}}")); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", container, got, err)
		}
	}
}
