//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/testregistry"
)

const (
	shopPassword = "pass w0rd, $(of) 'the' shop"
	shopSpec     = `
  image: [kubernetes:v1.34.3, e2e/shop:1, %s]
  env: ["GREETING=a=b;c, 'd'", TITLE=Notes]
  secretEnv: [{name: PASSWORD, fromEnv: SHOP_PASSWORD}]
  api: {storeAdminConf: true}
  hosts:
    - {roles: [master], container: {count: 3}}
    - {roles: [node], container: {}, labels: {tier: shop}}
    - {roles: [node], container: {count: %d, hostname: e2e-shop-late}}
---
apiVersion: slipway/v1
kind: Config
metadata: {name: currency}
spec: {match: e2e/shop:1, path: charts/cart.values.yaml, strategy: merge, data: "currency: %s"}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: note}
spec:
  action: [pre-install, post-install, pre-scaleup, post-scaleup, post-init-host]
  data: echo "$SLIPWAY_ACTION" >>/var/log/hooks
`
)

// buildImage builds one of the sample applications, taking the container images that it names from registry.
func (s shell) buildImage(t *testing.T, registry *testregistry.Registry, folder string) {
	t.Helper()
	s.must(t, "slipway", "image", "build", "--tag", "e2e/"+folder+":1",
		"--mirror", "shop.example="+registry.URL(), "--mirror", "docker.io="+registry.URL(), filepath.Join(samples, "applications", folder))
	t.Cleanup(func() { s.try(t, "slipway", "image", "rm", "e2e/"+folder+":1") })
}

func shopRegistry(t *testing.T) *testregistry.Registry {
	registry := testregistry.Start(t, testregistry.Options{})
	registry.PushBusybox(t, "front:1", testregistry.File{Path: "origin", Content: "the front's image\n"})
	registry.PushBusybox(t, "library/cart:2")
	return registry
}

func TestApplicationsFromOneOfflineFile(t *testing.T) {
	registry := shopRegistry(t)
	blog := registry.Host + "/labring/blog:v3"
	registry.Push(t, "labring/blog:v3", sealosImage(t))
	shell{}.buildImage(t, registry, "shop")
	t.Cleanup(func() { shell{}.try(t, "slipway", "image", "rm", blog) })

	home, archive := t.TempDir(), filepath.Join(t.TempDir(), "shop.tar")
	c := newCluster(t, "shop", fmt.Sprintf(shopSpec, blog, 0, "yen"))
	wantWords(t, c.must(t, "slipway", "image", "save", "-f", c.file, "--to", archive), "shop.example/front:1", "docker.io/library/cart:2", "team/blog:3")
	registry.Stop()
	c.shell = c.with("SLIPWAY_HOME=" + home)
	c.must(t, "slipway", "image", "load", archive)
	wantWords(t, c.applyFails(t, 2, "--offline").Error.Message, "SHOP_PASSWORD")
	c.shell = c.with("SHOP_PASSWORD=" + shopPassword)
	wantWords(t, c.must(t, c.applyArgs("--dry-run")...), "run e2e/shop:1", "run the hook note")
	wantReady(t, c.apply(t, "--offline"), 4)

	master := c.node("master-1")
	runs := func() int { return strings.Count(c.on(t, master, "cat /var/log/shop-runs"), "ran") }
	wantReply := func(t *testing.T, service string, words ...string) {
		t.Helper()
		c.eventually(t, words, "kubectl", "exec", "blog", "--", "timeout", "3", "wget", "-qO-", "http://"+service+".default.svc.cluster.local")
	}
	t.Run("pods serve under their own image names", func(t *testing.T) {
		c.eventually(t, []string{"Notes", "the blog's image"}, "kubectl", "logs", "blog")
		wantReply(t, "front", "the front's image", "a=b;c, 'd'")
		wantReply(t, "cart", "prices in yen")
		wantEqual(t, "images", c.get(t, "{.items[*].status.containerStatuses[0].image}", "pods"), "blogs.example/team/blog:3 docker.io/library/cart:2 shop.example/front:1")
	})
	t.Run("admin.conf is stored on request", func(t *testing.T) { wantAdminSecret(t, c) })
	t.Run("a second apply runs nothing", func(t *testing.T) {
		wantEqual(t, "changed", c.apply(t, "--offline").Changed, false)
		wantEqual(t, "runs", runs(), 1)
		wantEqual(t, "what a dry run finds", fmt.Sprint(c.apply(t, "--dry-run").Plan), "[]")
	})
	t.Run("a lost object is a problem, which apply repairs", func(t *testing.T) {
		c.kubectl(t, "delete", "service", "front")
		c.wantProblem(t, processor.ProblemApplication, "", "e2e/shop:1", "Service default/front is gone")
		c.apply(t, "--offline")
		wantReply(t, "front", "the front's image")
	})
	t.Run("a failure stops Guest, and the next run goes on", func(t *testing.T) {
		failed := c.applyFails(t, 1, "--env", "OUTCOME=7").Error
		wantEqual(t, "phase", failed.Phase, "Guest")
		wantWords(t, failed.Message, "e2e/shop:1", "exited with 7", "the password is ***", "about to end")
		if strings.Contains(readFile(t, failed.Log), "kubectl apply") {
			t.Error("a later command has run")
		}
		wantEqual(t, "changed", c.apply(t).Changed, true)
		wantEqual(t, "runs", runs(), 4)
	})
	t.Run("a new Config and a new worker", func(t *testing.T) {
		c.rewrite(t, fmt.Sprintf(shopSpec, blog, 1, "pounds"))
		wantReady(t, c.apply(t), 5)
		wantReply(t, "cart", "prices in pounds")
		wantEqual(t, "hooks of the master", c.on(t, master, "xargs </var/log/hooks"), "pre-install post-init-host post-install pre-scaleup post-scaleup")
		wantEqual(t, "hooks of the worker", c.on(t, "e2e-shop-late", "xargs </var/log/hooks"), "post-init-host")
	})
	t.Run("the secret is only in its Secret", func(t *testing.T) {
		encoded := base64.StdEncoding.EncodeToString([]byte(shopPassword))
		wantEqual(t, "the Secret", c.get(t, "{.data.password}", "secret", "front"), encoded)
		search := []string{"grep", "-rlF", "-e", shopPassword, "-e", encoded}
		c.try(t, append(search, "--exclude-dir=images", home)...).expect(t, 1)
		onMaster := append([]string{"docker", "exec", master}, search...)
		c.try(t, append(onMaster, "/etc/slipway", "/var/lib/slipway", "/var/log", "/tmp", "/root")...).expect(t, 1)
		c.try(t, "docker", "exec", master, "grep", "-q", "pounds", "/etc/slipway/record.json").expect(t, 1)
	})
	t.Run("a worker pulls with the first master down", func(t *testing.T) {
		const late = "e2e-shop-late"
		c.try(t, "docker", "exec", late, "sh", "-c", "ctr -n k8s.io images ls -q | grep front").expect(t, 1)
		// kubeconfig must pass over a master that runs, but whose API does not.
		c.on(t, master, "systemctl stop kubelet && systemctl kill --signal KILL kubepods.slice")
		writeFile(t, c.kubeconfig, c.must(t, "slipway", "kubeconfig", "--cluster", c.name))
		c.must(t, "docker", "kill", master)
		c.eventually(t, []string{"ok"}, "kubectl", "get", "--raw", "/readyz")
		c.kubectl(t, "run", "late", "--image", "shop.example/front:1", "--restart", "Never", "--overrides", `{"spec": {"nodeName": "`+late+`"}}`, "--", "cat", "/origin")
		c.eventually(t, []string{"the front's image"}, "kubectl", "logs", "late")
	})
}
