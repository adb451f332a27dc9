package clusterfile

import (
	"strings"
	"testing"
)

func TestAProxyLoginIsNeitherRecordedNorPrinted(t *testing.T) {
	file, err := Load(strings.NewReader(`
apiVersion: slipway/v1
kind: Cluster
metadata: {name: demo}
spec:
  image: [kubernetes:v1.34.3]
  env: ["HTTPS_PROXY=http://me:hunter@2@proxy.test:3128", "MAIL=me@example.test"]
  hosts: [{roles: [master], container: {}, env: ["http_proxy=me:hunter2@proxy.test"]}]
`), LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	recorded, err := file.Redacted()
	if err != nil || strings.Contains(string(recorded), "hunter") || !strings.Contains(string(recorded), "MAIL=me@example.test") {
		t.Errorf("recorded, with error %v:\n%s", err, recorded)
	}
	if got := file.Summary().Env["HTTPS_PROXY"]; got != "http://proxy.test:3128" {
		t.Errorf("printed %q", got)
	}
	if got := file.Hosts()[0].Env["HTTPS_PROXY"]; !strings.Contains(got, "hunter@2") {
		t.Errorf("the node gets %q", got)
	}
}
