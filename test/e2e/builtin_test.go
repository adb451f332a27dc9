//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/busybox"
)

// wantBuiltins checks what a cluster has by default, with pods on node. It leaves nothing behind.
func wantBuiltins(t *testing.T, c *cluster, node string) {
	t.Helper()
	wantEqual(t, "the admin Secret", c.kubectl(t, "get", "secret", "admin-conf", "--namespace", "kube-system", "--ignore-not-found"), "")

	c.loadBusybox(t, node)
	c.feed(t, `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: notes}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
`, "kubectl", "apply", "-f", "-").expect(t, 0)
	runWithClaim(t, c, node, "writer", "echo kept for later >/notes/note")
	wantEqual(t, "the claim", c.get(t, "{.status.phase} {.spec.storageClassName}", "pvc", "notes"), "Bound slipway-local")
	wantEqual(t, "what a later pod reads", runWithClaim(t, c, node, "reader", "cat /notes/note"), "kept for later")

	volume := c.get(t, "{.spec.volumeName}", "pvc", "notes")
	folder := "/var/lib/slipway/volumes/" + volume + "_default_notes"
	wantEqual(t, "the file's owner", c.on(t, node, "stat -c %u "+folder+"/note"), "1234")
	wantEqual(t, "the mode of the volumes' folder", c.on(t, node, "stat -c %a /var/lib/slipway/volumes"), "700")
	c.kubectl(t, "delete", "pvc", "notes")
	c.kubectl(t, "wait", "--for", "delete", "pv/"+volume, "--timeout", "2m")
	wantEqual(t, "the folder of a deleted claim", c.on(t, node, "test -e "+folder+" || echo gone"), "gone")
}

// runWithClaim runs a shell line as an ordinary user, in a pod that it then deletes, and returns the output.
func runWithClaim(t *testing.T, c *cluster, node, name, line string) string {
	t.Helper()
	c.feed(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  nodeSelector: {kubernetes.io/hostname: %s}
  tolerations: [{operator: Exists}]
  restartPolicy: Never
  securityContext: {runAsUser: 1234, runAsGroup: 1234}
  volumes: [{name: notes, persistentVolumeClaim: {claimName: notes}}]
  containers:
    - {name: main, image: %q, imagePullPolicy: Never, command: [sh, -c, %q], volumeMounts: [{name: notes, mountPath: /notes}]}
`, name, node, busybox.Name, line), "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "wait", "--for", "jsonpath={.status.phase}=Succeeded", "pod/"+name, "--timeout", "3m")
	output := c.kubectl(t, "logs", name)
	c.kubectl(t, "delete", "pod", name)
	return output
}

// wantAdminSecret checks a cluster that has api.storeAdminConf on.
func wantAdminSecret(t *testing.T, c *cluster) {
	t.Helper()
	content, err := base64.StdEncoding.DecodeString(c.get(t, `{.data.admin\.conf}`, "secret", "admin-conf", "--namespace", "kube-system"))
	if err != nil {
		t.Fatal(err)
	}
	// The server that it names resolves only on the nodes.
	server := c.kubectl(t, "config", "view", "--minify", "--output", "jsonpath={.clusters[0].cluster.server}")
	holder := shell{}.with("KUBECONFIG=" + writeFile(t, t.TempDir()+"/admin.conf", string(content)))
	ask := func(question string) string {
		return holder.must(t, append([]string{"kubectl", "--server", server, "--tls-server-name", "kubernetes", "auth"}, strings.Fields(question)...)...)
	}
	wantWords(t, ask("whoami"), "kubernetes-admin")
	wantEqual(t, "can-i", ask("can-i delete secrets --all-namespaces"), "yes")
}
