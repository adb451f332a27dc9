//go:build e2e && full

package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const encryptionKeys = `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{aesgcm: {keys: [{name: first, secret: %s}]}}]}]
`

const encryptedAtRest = `---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer: {extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/pki/keys.yaml}]}
`

// TestBackupAndRestore follows one cluster from containers to SSH hosts, and through the loss of
// the operator's own folder.
func TestBackupAndRestore(t *testing.T) {
	dir := t.TempDir()
	backup := filepath.Join(dir, "backup.tar.gz")
	keys := writeFile(t, filepath.Join(dir, "keys.yaml"), fmt.Sprintf(encryptionKeys, base64.StdEncoding.EncodeToString([]byte(rand.Text()[:16]))))
	hosts := startHosts(t, 4)
	const onHosts = "\n  hosts:\n    - {roles: [master, node], ips: [%s]}\n"
	moved := newHostCluster(t, "backup", fmt.Sprintf(onHosts, strings.Join(hosts[:3], ", "))+encryptedAtRest)
	c := newCluster(t, "backup", fmt.Sprintf("\n  files: [{from: %s, to: /etc/kubernetes/pki/keys.yaml, scope: [master]}]", keys)+masterAndWorker+encryptedAtRest)
	// The hosts are removed whole, and one is dead by then, so the resets need not look for them.
	t.Cleanup(func() { _ = os.Remove(filepath.Join(os.Getenv("SLIPWAY_HOME"), "clusters", c.name+".json")) })
	master, worker := c.node("master-1"), c.node("node-1")
	step := inOrder(t)
	wantSecret := func(t *testing.T, c *cluster) {
		t.Helper()
		wantEqual(t, "the Secret", c.get(t, "{.data.word}", "secret", "precious"), base64.StdEncoding.EncodeToString([]byte("hidden")))
	}

	c.applyAfterKill(t, atEndOfInit)
	c.kubectl(t, "create", "configmap", "precious", "--from-literal", "word=kept")
	c.kubectl(t, "create", "secret", "generic", "precious", "--from-literal", "word=hidden")
	c.kubectl(t, "label", "node", worker, "rack=seven")
	c.wantTraffic(t, worker, worker)
	token := c.kubectl(t, "create", "token", "default")
	oldKubeconfig := writeFile(t, filepath.Join(dir, "kubeconfig"), readFile(t, c.kubeconfig))
	saved := decode[processor.BackupResult](t, c.must(t, "slipway", "backup", "--cluster", c.name, "--to", backup, "-o", "json"))
	wantEqual(t, "the backup's mode and size", c.must(t, "stat", "-c", "%a %s", backup), fmt.Sprint("600 ", saved.Bytes))
	c.kubectl(t, "delete", "configmap", "precious")
	lastSeen := c.kubectl(t, "create", "configmap", "later", "--output", "jsonpath={.metadata.resourceVersion}")

	step("what cannot work is refused before any change", func(t *testing.T) {
		cut := writeFile(t, filepath.Join(dir, "cut.tar.gz"), readFile(t, backup)[:saved.Bytes/2])
		wantWords(t, c.try(t, c.restoreArgs(cut, "-f", c.file, "--yes")...).expect(t, 2), "damaged")
		wantWords(t, c.try(t, c.restoreArgs(backup, "-f", c.file, "--cluster", "e2e-other", "--yes")...).expect(t, 3), "the cluster's name")
		smaller := writeFile(t, filepath.Join(dir, "smaller"), strings.Replace(readFile(t, c.file), masterAndWorker, oneMaster, 1))
		wantWords(t, c.try(t, c.restoreArgs(backup, "-f", smaller, "--yes")...).expect(t, 3), worker, "not in the Clusterfile")
		asked := c.try(t, c.restoreArgs(backup, "-f", c.file)...)
		asked.expect(t, 3)
		wantWords(t, asked.stderr, master, worker, "--yes")
		wantWords(t, c.must(t, c.restoreArgs(backup, "-f", c.file, "--dry-run")...), "stop all pods")
		c.kubectl(t, "get", "configmap", "later")
		c.must(t, "slipway", "status", "--cluster", c.name)
	})
	step("apply keeps away from a restore that was killed", func(t *testing.T) {
		c.withFrozenPod(t, worker, func() {
			c.signalAt(t, os.Kill, []string{"give etcd the snapshot"}, c.restoreArgs(backup, "-f", c.file, "--yes")...)
		})
		wantWords(t, c.applyFails(t, 3).Error.Message, "slipway restore")
		wantWords(t, c.try(t, "slipway", "status", "--cluster", c.name).expect(t, 1), "slipway restore")
		wantWords(t, c.try(t, "slipway", "backup", "--cluster", c.name, "--to", backup, "-o", "json").expect(t, 3), "slipway restore")
	})
	step("onto the same nodes", func(t *testing.T) {
		c.wantMembers(t, decodeResult(t, c.must(t, c.restoreArgs(backup, "-f", c.file, "--yes")...)), master, worker)
		wantSecret(t, c)
		wantEqual(t, "what was made after the backup", c.kubectl(t, "get", "configmap", "later", "--ignore-not-found"), "")
		wantEqual(t, "the user's label", c.get(t, "{.metadata.labels.rack}", "node", worker), "seven")
		wantWords(t, c.kubectl(t, "get", "--raw", "/api/v1/configmaps?watch=1&timeoutSeconds=3&resourceVersion="+lastSeen), `"code":410`)
		c.wantReaches(t, "client", "server")
		wantEqual(t, "changed by an apply", c.apply(t).Changed, false)
	})

	var names []string
	for _, host := range hosts {
		names = append(names, nodeName(t, host))
	}
	step("onto new hosts, when every node is destroyed", func(t *testing.T) {
		c.must(t, "docker", "rm", "--force", "--volumes", master, worker)
		// Nothing is replaced, so nothing is asked. Only the backup has the keys to the Secrets.
		result := decodeResult(t, moved.must(t, moved.restoreArgs(backup, "-f", moved.file)...))
		moved.wantMembers(t, result, slices.Clone(names[:3])...)
		old := c.with("KUBECONFIG=" + oldKubeconfig)
		for _, host := range hosts[:3] {
			wantWords(t, old.must(t, "kubectl", "--server", "https://"+host+":6443", "get", "secret", "precious"), "precious")
		}
		wantSecret(t, moved)
		review := fmt.Sprintf(`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": %q}}`, token)
		wantWords(t, moved.feed(t, review, "kubectl", "create", "-f", "-", "-o", "jsonpath={.status.user.username}").expect(t, 0), "default:default")
		if left := moved.kubectl(t, "get", "pods,leases", "--all-namespaces", "--output", "wide"); strings.Contains(left, worker) || strings.Contains(left, "-"+master) {
			t.Errorf("the old nodes have left traces:\n%s", left)
		}
		wantEqual(t, "the API's endpoints", moved.get(t, "{.endpoints[*].addresses[*]}", "endpointslice", "kubernetes"), strings.Join(hosts[:3], " "))
		moved.loadBusybox(t, hostContainer(hosts[1]), hostContainer(hosts[2]))
		moved.runPod(t, "client", names[1], 0)
		moved.runPod(t, "server", names[2], 0)
		moved.wantReaches(t, "client", "server")

		// A file from before a scale-up knows only some of the masters.
		older := writeFile(t, filepath.Join(dir, "older"), strings.Replace(readFile(t, moved.file), strings.Join(hosts[:3], ", "), hosts[0], 1))
		wantEqual(t, "etcd's members", len(decode[processor.Health](t, moved.must(t, "slipway", "status", "-f", older, "-o", "json")).Etcd), 3)
	})

	step("without the operator's folder and the first master", func(t *testing.T) {
		images := filepath.Join(dir, "images.tar")
		moved.must(t, "slipway", "image", "save", "kubernetes:v1.34.3", "--to", images)
		bereft := *moved
		bereft.shell = moved.with("SLIPWAY_HOME="+t.TempDir(), "KUBECONFIG="+filepath.Join(t.TempDir(), "kubeconfig"))
		c.must(t, "docker", "kill", hostContainer(hosts[0]))

		statuses := func() (all string) {
			for _, node := range decodeResult(t, bereft.try(t, "slipway", "status", "-f", moved.file, "-o", "json").expect(t, 1)).Nodes {
				all += fmt.Sprintln(node.Name, node.Status)
			}
			return all
		}
		before := fmt.Sprintf("%s Unreachable\n%s Ready\n%s Ready\n", names[0], names[1], names[2])
		wantEqual(t, "the nodes", statuses(), before)
		bereft.must(t, "slipway", "image", "load", images)
		added := bereft.try(t, "slipway", "scale-up", "-f", moved.file, "--nodes", hosts[3], "--offline", "--timeout", "5m", "-o", "json")
		wantChange(t, decodeResult(t, added.expect(t, 0)).Changes, processor.ActionSkip, hosts[0])
		wantWords(t, added.stderr, hosts[0]+" cannot be reached")
		wantEqual(t, "the nodes", statuses(), before+names[3]+" Ready\n")
		wantSecret(t, &bereft)

		// The master that was away has no way to the new node's pods.
		c.must(t, "docker", "start", hostContainer(hosts[0]))
		bereft.eventually(t, []string{names[0] + ": there is no route to the pods of " + names[3]}, "sh", "-c", `! slipway status -f "$0"`, moved.file)
	})
}
