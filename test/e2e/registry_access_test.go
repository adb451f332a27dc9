//go:build e2e && full

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"testing"
)

func (c *cluster) registryOn(t *testing.T, master string) string {
	t.Helper()
	return c.get(t, `{.status.addresses[?(@.type=="InternalIP")].address}`, "node", master) + ":5001"
}

// askRegistry asks a master's registry from a machine that is no node, and returns the answer or the error.
func (c *cluster) askRegistry(t *testing.T, master string) string {
	t.Helper()
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}
	connection, err := dialer.DialContext(t.Context(), "tcp", c.registryOn(t, master))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	// A refusal may break the writing, and only the reading tells its reason.
	_, _ = io.WriteString(connection, "GET /v2/_catalog HTTP/1.0\r\n\r\n")
	answer, err := io.ReadAll(connection)
	return fmt.Sprint(string(answer), err)
}

// wantRegistryRefusesPods runs the node's ctr in a pod of the image. Only its kubelet's certificate gets it the image.
func (c *cluster) wantRegistryRefusesPods(t *testing.T, master, node, image string) {
	t.Helper()
	c.feed(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: asker}
spec:
  nodeName: %s
  terminationGracePeriodSeconds: 0
  containers:
    - {name: ask, image: %q, command: [sleep, "600"], volumeMounts: [{name: ctr, mountPath: /ctr}, {name: pki, mountPath: /var/lib/kubelet/pki}]}
  volumes: [{name: ctr, hostPath: {path: /usr/local/bin/ctr}}, {name: pki, hostPath: {path: /var/lib/kubelet/pki}}]
`, node, image), "kubectl", "create", "-f", "-").expect(t, 0)
	c.kubectl(t, "wait", "--for", "condition=Ready", "pod/asker", "--timeout", "2m")

	const certificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	fetch, served := []string{"kubectl", "exec", "asker", "--", "/ctr", "content", "fetch-object", "--skip-verify"}, c.registryOn(t, master)+"/"+image
	wantWords(t, c.must(t, append(fetch, "--tlscert", certificate, "--tlskey", certificate, served)...), "schemaVersion")
	c.try(t, append(fetch, served)...).expect(t, 1)
	c.kubectl(t, "delete", "pod", "asker")
}
