//go:build e2e && full

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/testregistry"
)

const lifecycleSpec = `
  image: [kubernetes:v1.34.3, %s]
  hosts: [{roles: [master], ips: [%s]}, {roles: [node], ips: [%s]}]
`

// lifecycle is a vendor who builds, and a customer who has only the archives. Its checks run in order.
type lifecycle struct {
	*cluster
	vendor   shell
	registry *testregistry.Registry
	hosts    []string
	// shipped is the last archive, and key the vendor's.
	shipped, key string
}

func TestAnApplicationsWholeLife(t *testing.T) {
	c := &lifecycle{hosts: startHosts(t, 2), registry: shopRegistry(t)}
	c.cluster = newHostCluster(t, "life", fmt.Sprintf(lifecycleSpec, "e2e/ledger:1, e2e/notes:1", c.hosts[0], c.hosts[1]))
	c.vendor, c.shell = c.shell, c.withEmptyStore(t)
	t.Cleanup(func() {
		for _, image := range []string{"ledger:1", "ledger:2", "ledger:3", "ledger:4", "notes:1", "notes:2", "notes:3"} {
			c.vendor.try(t, "slipway", "image", "rm", "e2e/"+image)
		}
	})
	dir := t.TempDir()
	c.key = signingKey(t, dir)
	c.build(t, "ledger:1", nil)
	c.build(t, "notes:1", nil)

	step := inOrder(t)
	step("it is installed, and ready at once", func(t *testing.T) { c.checkInstall(t, dir) })
	step("a lost object is a problem, and comes back", c.checkRepair)
	step("a small update arrives, and its leftovers go when asked", func(t *testing.T) { c.checkUpdate(t, dir) })
	step("a bad update fails with its cause, and is rolled back", func(t *testing.T) { c.checkBadUpdates(t, dir) })
	step("an update outlives a kill and a reboot", c.checkCutOff)
	step("removal takes only what it made, and data only when asked", c.checkRemoval)
}

// build makes a version of a sample, with some of its files replaced. An empty one is left out.
func (c *lifecycle) build(t *testing.T, image string, files map[string]string) {
	t.Helper()
	name, _, _ := strings.Cut(image, ":")
	dir := filepath.Join(t.TempDir(), name)
	c.must(t, "cp", "-r", filepath.Join(samples, "applications", name), dir)
	for file, content := range files {
		if writeFile(t, filepath.Join(dir, file), content); content == "" {
			c.must(t, "rm", filepath.Join(dir, file))
		}
	}
	c.vendor.must(t, "slipway", "image", "build", "--tag", "e2e/"+image, "--mirror", "shop.example="+c.registry.URL(), "--mirror", "docker.io="+c.registry.URL(), dir)
}

// ship names the images in the Clusterfile, and takes all that is new to the customer.
func (c *lifecycle) ship(t *testing.T, dir string, images ...string) {
	t.Helper()
	c.list(t, images...)
	archive := filepath.Join(dir, strings.NewReplacer("/", "", ":", "").Replace(strings.Join(images, "-"))+".tar")
	save := []string{"slipway", "image", "save", "-f", c.file, "--to", archive, "--sign", c.key}
	if c.shipped != "" {
		save = append(save, "--since", c.shipped)
	}
	c.vendor.must(t, save...)
	c.must(t, "slipway", "image", "load", "--verify", c.key+".pub", archive)
	c.shipped = archive
}

func (c *lifecycle) list(t *testing.T, images ...string) {
	c.rewrite(t, "\n  ssh: {pk: "+os.Getenv("LAB_SSH_KEY")+"}"+fmt.Sprintf(lifecycleSpec, "e2e/"+strings.Join(images, ", e2e/"), c.hosts[0], c.hosts[1]))
}

func (c *lifecycle) app(verb string, args ...string) []string {
	return append([]string{"slipway", "app", verb, "-f", c.file, "-o", "json"}, args...)
}

func (c *lifecycle) wantApps(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, app := range decode[[]processor.Application](t, c.must(t, c.app("list")...)) {
		got = append(got, strings.TrimSpace(fmt.Sprint(app.Image, " ", app.Status, " ", app.Rollback)))
	}
	wantEqual(t, "the applications", strings.Join(got, "; "), want)
}

// wantRow asks once, since a run that has succeeded has waited.
func (c *lifecycle) wantRow(t *testing.T, version string) {
	t.Helper()
	wantEqual(t, "the database", c.kubectl(t, "--namespace", "ledger", "exec", "db-0", "--", "cat", "/data/row", "/data/version"), "forty-two\n"+version)
}

func (c *lifecycle) checkInstall(t *testing.T, dir string) {
	c.ship(t, dir, "ledger:1", "notes:1")
	wantWords(t, c.try(t, c.applyArgs("--offline")...).stderr, "wait for StatefulSet ledger/db")
	c.kubectl(t, "--namespace", "ledger", "exec", "db-0", "--", "sh", "-c", "echo forty-two >/data/row")
	c.kubectl(t, "--namespace", "notes", "exec", "deployment/notes", "--", "sh", "-c", "echo dear diary >/pages/one")
	c.wantRow(t, "one")
	c.wantApps(t, "e2e/ledger:1 Ready; e2e/notes:1 Ready")
	wantEqual(t, "changed by a second apply", c.apply(t, "--offline").Changed, false)
	wantWords(t, fmt.Sprint(c.apply(t, "--dry-run", "--rerun", "e2e/notes").Plan), "run e2e/notes:1")
}

func (c *lifecycle) checkRepair(t *testing.T) {
	c.kubectl(t, "--namespace", "ledger", "delete", "deployment", "web")
	c.kubectl(t, "--namespace", "notes", "delete", "configmap", "welcome")
	c.wantProblem(t, processor.ProblemApplication, "", "e2e/ledger:1", "Deployment ledger/web is gone")
	c.apply(t, "--offline")
	c.kubectl(t, "--namespace", "notes", "get", "configmap", "welcome")
	c.eventually(t, []string{"forty-two"}, "kubectl", "--namespace", "ledger", "exec", "deployment/web", "--", "timeout", "3", "wget", "-qO-", "http://db/row")
	c.must(t, "slipway", "status", "-f", c.file)
}

func ledgerValues(version, start, migration string) map[string]string {
	return map[string]string{"charts/ledger/values.yaml": fmt.Sprintf(`{image: "shop.example/front:1", version: %s, start: %q, migration: %q}`, version, start, migration)}
}

func (c *lifecycle) checkUpdate(t *testing.T, dir string) {
	c.build(t, "ledger:2", ledgerValues("two", "true", "true"))
	c.build(t, "notes:2", map[string]string{"manifests/welcome.yaml": ""})
	c.ship(t, dir, "ledger:2", "notes:2")
	if info, err := os.Stat(c.shipped); err != nil || info.Size() >= 1e6 {
		t.Errorf("the update is not under 1 MB: %v, %v", info, err)
	}
	updated := c.try(t, c.applyArgs("--offline")...)
	updated.expect(t, 0)
	c.wantRow(t, "two")
	wantWords(t, updated.stderr, "e2e/notes:2 no longer has ConfigMap notes/welcome:")
	c.wantApps(t, "e2e/ledger:2 Ready e2e/ledger:1; e2e/notes:2 Ready e2e/notes:1")

	wantWords(t, c.applyFails(t, 3, "--prune").Error.Message, "--yes")
	c.kubectl(t, "--namespace", "notes", "get", "configmap", "welcome")
	c.apply(t, "--prune", "--yes")
	wantEqual(t, "what is left", c.get(t, "{.items[*].metadata.name}", "--namespace", "notes", "configmaps,deployments"), "kube-root-ca.crt notes")
	c.kubectl(t, "--namespace", "ledger", "get", "account", "cash")
}

func (c *lifecycle) checkBadUpdates(t *testing.T, dir string) {
	c.build(t, "ledger:3", ledgerValues("three", "echo no such table; exit 3", "true"))
	c.ship(t, dir, "ledger:3", "notes:2")
	wantWords(t, c.applyFails(t, 1, "--offline").Error.Message,
		"e2e/ledger:3 is not ready", "StatefulSet ledger/db", "exit code 3", "no such table", "opening with ***", "slipway app rollback e2e/ledger")
	c.wantProblem(t, processor.ProblemApplication, "", "StatefulSet ledger/db")

	bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
	c.must(t, "slipway", "support-bundle", "-f", c.file, "--to", bundle)
	wantWords(t, c.must(t, "tar", "-xzOf", bundle, "--wildcards", "*/applications/e2e+ledger/*"), "no such table", "BackOff", `"db-0"`)
	wantEqual(t, "the password in the bundle", c.must(t, "sh", "-c", `tar -xzOf "$0" | grep -c correct-horse || true`, bundle), "0")

	c.must(t, "slipway", "image", "prune", "--yes")
	c.must(t, c.app("rollback", "e2e/ledger")...)
	c.wantRow(t, "two")
	c.wantApps(t, "e2e/ledger:2 Ready; e2e/notes:2 Ready e2e/notes:1")
	wantWords(t, c.applyFails(t, 3).Error.Message, "older than the cluster")

	c.build(t, "notes:3", map[string]string{
		".sealignore": "localhost:1/1\n",
		"install.sh":  "kubectl apply -f manifests/notes.yaml; kubectl -n notes set image deployment/notes notes=localhost:1/1",
	})
	c.ship(t, dir, "ledger:2", "notes:3")
	wantWords(t, c.applyFails(t, 1, "--offline").Error.Message, "Deployment notes/notes", "cannot get the image localhost:1/1", "go back to e2e/notes:2")
	c.must(t, c.app("rollback", "e2e/notes")...)
	c.list(t, "ledger:2", "notes:2")
}

func (c *lifecycle) checkCutOff(t *testing.T) {
	master := hostContainer(c.hosts[0])
	c.build(t, "ledger:4", ledgerValues("four", "true", "sleep 12"))
	c.ship(t, filepath.Dir(c.shipped), "ledger:4", "notes:2")
	update := c.applyArgs("--offline", "--env", "HELM_FLAGS=--wait")
	whilePending := func(act func(*os.Process)) outcome {
		return c.actAt(t, []string{"run helm upgrade"}, func(process *os.Process) {
			c.eventually(t, []string{"ledger"}, "kubectl", "--namespace", "ledger", "get", "secrets", "--selector", "status=pending-upgrade")
			act(process)
		}, update...)
	}
	whilePending(func(process *os.Process) {
		if err := process.Kill(); err != nil {
			t.Error(err)
		}
	})
	rebooted := whilePending(func(*os.Process) { c.must(t, "docker", "restart", "--time", "0", master) })
	wantWords(t, rebooted.stderr, "waiting up to 5m0s for", "helm (process")
	rebooted.expect(t, 1)

	c.eventually(t, []string{"ledger"}, "kubectl", "--namespace", "ledger", "get", "secrets", "--selector", "status=pending-upgrade")
	recovered := c.try(t, update...)
	recovered.expect(t, 0)
	wantWords(t, recovered.stderr, "interrupted Helm operation on ledger/ledger")
	c.wantRow(t, "four")
}

func (c *lifecycle) checkRemoval(t *testing.T) {
	master, worker := hostContainer(c.hosts[0]), hostContainer(c.hosts[1])
	served := func() string {
		return c.on(t, master, "find /var/lib/slipway/registry -path '*/_manifests/tags/*/current/link'")
	}
	rows := func() string {
		return c.on(t, worker, "cat /var/lib/slipway/volumes/*/row /var/lib/slipway/volumes/*/one 2>/dev/null || true")
	}
	c.feed(t, "{apiVersion: ledger.example/v1, kind: Account, metadata: {name: mine}}", "kubectl", "apply", "-f", "-").expect(t, 0)
	wantWords(t, served(), "library/cart", "front")

	c.list(t, "ledger:4")
	wantWords(t, c.try(t, c.applyArgs("--offline")...).stderr, "e2e/notes is not in the Clusterfile, and stays")
	c.kubectl(t, "--namespace", "notes", "get", "deployment", "notes")
	pruned := c.try(t, c.applyArgs("--offline", "--prune", "--yes")...)
	pruned.expect(t, 0)
	wantWords(t, pruned.stderr, "  Deployment notes/notes\n", "but not PersistentVolumeClaim notes/pages", "but not Namespace notes")
	c.kubectl(t, "--namespace", "kube-system", "get", "configmap", "coredns")
	wantEqual(t, "the registry has the image of notes", strings.Contains(served(), "library/cart"), false)
	wantEqual(t, "changed by a second apply", c.apply(t, "--offline").Changed, false)

	c.try(t, c.app("remove", "e2e/ledger")...).expect(t, 3)
	c.must(t, c.app("remove", "e2e/ledger", "--yes")...)
	wantEqual(t, "what stays", c.get(t, "{.items[*].metadata.name}", "--namespace", "ledger", "all,secrets,accounts,persistentvolumeclaims"), "data-db-0")
	wantEqual(t, "the rows", rows(), "forty-two\ndear diary")
	wantEqual(t, "what the registry has", served(), "")
	c.wantApps(t, "e2e/ledger:4 Removed; e2e/notes:2 Removed")

	c.apply(t, "--offline", "--revert")
	c.wantRow(t, "four")
	for _, name := range []string{"e2e/notes", "e2e/ledger"} {
		c.must(t, c.app("remove", name, "--yes", "--delete-volumes")...)
	}
	wantEqual(t, "the namespaces", c.get(t, "{.items[*].metadata.name}", "namespaces"), "default kube-node-lease kube-public kube-system")
	c.kubectl(t, "get", "account", "mine")
	c.eventually(t, nil, "docker", "exec", worker, "sh", "-c", `[ -z "$(ls /var/lib/slipway/volumes)" ]`)
	c.wantApps(t, "e2e/ledger:4 Removed")
}

// signingKey writes a key, and its public half beside it.
func signingKey(t *testing.T, dir string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	public, publicErr := x509.MarshalPKIXPublicKey(key.Public())
	if err := errors.Join(privateErr, publicErr); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "vendor.key.pub"), string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))
	return writeFile(t, filepath.Join(dir, "vendor.key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}
