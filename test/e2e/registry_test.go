//go:build e2e && full

package e2e

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/pkg/processor"
	"github.com/slipway/slipway/test/internal/testregistry"
)

// versionArchive writes a Docker archive of an image whose /version has the given content.
func versionArchive(t *testing.T, tag, arch, version string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image")
	image := testregistry.Busybox(t, arch, testregistry.File{Path: "version", Content: version + "\n"})
	ref, err := name.NewTag(tag)
	if err == nil {
		err = tarball.WriteToFile(path, ref, image)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func (c *cluster) loadImage(t *testing.T, args ...string) processor.LoadResult {
	t.Helper()
	return decode[processor.LoadResult](t, c.must(t, append([]string{"slipway", "load-image", "--cluster", c.name, "-o", "json"}, args...)...))
}

// wantVersion runs an image on a node, and reads its /version.
func (c *cluster) wantVersion(t *testing.T, node, image, pullPolicy, version string) {
	t.Helper()
	pod := c.feed(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {generateName: version-}
spec:
  nodeName: %s
  hostNetwork: true
  restartPolicy: Never
  containers: [{name: cat, image: %q, imagePullPolicy: %s, command: [cat, /version]}]
`, node, image, pullPolicy), "kubectl", "create", "--output", "name", "-f", "-").expect(t, 0)
	c.eventually(t, []string{"version "}, "kubectl", "logs", pod)
	wantEqual(t, image+" on "+node, c.kubectl(t, "logs", pod), version)
}

// forward lets nodes reach a loopback registry at an address of the lab.
func forward(t *testing.T, address, to string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(address, "0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", to); err == nil {
					go func() { _, _ = io.Copy(server, client); server.Close() }()
					_, _ = io.Copy(client, server)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestImagesReachTheNodes(t *testing.T) {
	const (
		web, tool, application = "a.test/web:dev", "b.test:5000/web:dev", "e2e/registry:1"
		storage                = "/var/lib/slipway/registry"
	)
	otherArch := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	c := newCluster(t, "registry", oneMaster)
	wantReady(t, c.apply(t), 1)
	master, worker := c.node("master-1"), c.node("node-1")
	wantEqual(t, "the registry with nothing to serve", c.on(t, master, "systemctl is-active slipway-registry; ls "+storage+" 2>/dev/null; true"), "inactive")

	t.Run("bad input changes nothing", func(t *testing.T) {
		whole := readFile(t, versionArchive(t, web, runtime.GOARCH, "version 0"))
		for _, each := range []struct {
			argument string
			code     int
			words    []string
		}{
			{versionArchive(t, web, otherArch, "version 0"), 3, []string{master, "linux/" + otherArch, "--platform linux/" + runtime.GOARCH}},
			{writeFile(t, filepath.Join(t.TempDir(), "cut"), whole[:len(whole)/2]), 2, []string{"cut short"}},
			{"a.test/absent:1", 3, []string{"a.test/absent:1", "no such image"}},
		} {
			got := c.try(t, "slipway", "load-image", "--cluster", c.name, each.argument)
			got.expect(t, each.code)
			wantWords(t, got.stderr, each.words...)
		}
	})
	t.Run("from the engine and an archive, with an empty store", func(t *testing.T) {
		c.must(t, "docker", "load", "--input", versionArchive(t, web, runtime.GOARCH, "version 1"))
		t.Cleanup(func() { c.must(t, "docker", "rmi", web) })
		elsewhere := *c
		elsewhere.shell = c.with("SLIPWAY_HOME=" + t.TempDir())
		args := []string{web, "--archive", versionArchive(t, tool, runtime.GOARCH, "version of the tool")}
		wantEqual(t, "images", len(elsewhere.loadImage(t, args...).Images), 2)
		c.wantVersion(t, master, web, "Never", "version 1")
		wantEqual(t, "changed by loading again", elsewhere.loadImage(t, args...).Changed, false)
		wantEqual(t, "changed by apply", c.apply(t).Changed, false)
		if user := c.on(t, master, "stat -c %u /proc/$(systemctl show -p MainPID --value slipway-registry)"); user == "0" {
			t.Error("the registry runs as root")
		}
	})
	t.Run("a tag is replaced", func(t *testing.T) {
		blobs := func() string { return c.on(t, master, "find "+storage+" -name data | wc -l") }
		c.loadImage(t, versionArchive(t, web, runtime.GOARCH, "version 2"))
		before := blobs()
		c.loadImage(t, versionArchive(t, web, runtime.GOARCH, "version 3"))
		c.wantVersion(t, master, web, "Never", "version 3")
		wantEqual(t, "blobs", blobs(), before)
	})
	t.Run("a later worker pulls from a repaired registry", func(t *testing.T) {
		c.on(t, master, "systemctl stop slipway-registry && rm "+storage+"/tls.crt && find "+storage+" -name current -exec rm -r {} +")
		c.rewrite(t, masterAndWorker)
		wantReady(t, c.apply(t), 2)
		c.wantVersion(t, worker, web, "IfNotPresent", "version 3")
		c.wantVersion(t, worker, tool, "IfNotPresent", "version of the tool")
	})
	t.Run("only nodes are served", func(t *testing.T) {
		wantWords(t, c.askRegistry(t, master), "certificate required")
		c.wantRegistryRefusesPods(t, master, worker, web)
	})

	source := testregistry.Start(t, testregistry.Options{})
	source.PushBusyboxIndex(t, "web:dev", []string{"amd64", "arm64"}, testregistry.File{Path: "version", Content: "version of the application\n"})
	folder := t.TempDir()
	writeFile(t, filepath.Join(folder, "Kubefile"), "FROM scratch\nCOPY images images\n")
	writeFile(t, filepath.Join(folder, "images/shim/list"), web+"\n")
	c.must(t, "slipway", "image", "build", "--tag", application, "--platform", "linux/"+runtime.GOARCH, "--mirror", "a.test="+source.URL(), folder)
	t.Cleanup(func() { c.try(t, "slipway", "image", "rm", application) })
	withApplication := "\n  image: [kubernetes:v1.34.3, " + application + "]" + masterAndWorker

	t.Run("an application's new image beats a loaded one, and the other way round", func(t *testing.T) {
		c.rewrite(t, withApplication)
		c.apply(t)
		c.wantVersion(t, master, web, "IfNotPresent", "version of the application")
		c.loadImage(t, versionArchive(t, web, runtime.GOARCH, "version 4"))
		wantEqual(t, "changed by apply", c.apply(t).Changed, false)
		c.wantVersion(t, worker, web, "Always", "version 4")
	})
	t.Run("the user's own registry", func(t *testing.T) {
		source.PushBusyboxIndex(t, "web:dev", []string{"amd64", "arm64"}, testregistry.File{Path: "version", Content: "version 5\n"})
		c.must(t, "slipway", "image", "build", "--tag", application, "--platform", "linux/"+runtime.GOARCH, "--mirror", "a.test="+source.URL(), folder)
		own := testregistry.Start(t, testregistry.Options{User: "ops", Password: "it's secret"})
		host := forward(t, c.must(t, "docker", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.Gateway}}{{end}}", master), own.Host)
		settings := "  clusterRegistry: {external: %[1]s/team}\n  registries: [{host: %[1]q, plainHTTP: true, username: ops, password: %[2]q}]\n"
		c.rewrite(t, withApplication+fmt.Sprintf(settings, host, "wrong"))
		wantWords(t, c.applyFails(t, 3).Error.Message, "denies access to the user ops")

		c.rewrite(t, withApplication+fmt.Sprintf(settings, host, "it's secret"))
		c.apply(t)
		wantEqual(t, "the masters' registry", c.on(t, master, "systemctl is-active slipway-registry; true"), "inactive")
		c.wantVersion(t, worker, web, "IfNotPresent", "version 5")
		c.wantVersion(t, worker, tool, "Always", "version of the tool")

		archive := versionArchive(t, tool, runtime.GOARCH, "version 6")
		refused := c.try(t, "slipway", "load-image", "--cluster", c.name, archive)
		refused.expect(t, 3)
		wantWords(t, refused.stderr, "denies access", "-f")
		c.loadImage(t, "-f", c.file, archive)
		wantEqual(t, "changed by apply", c.apply(t).Changed, false)
		c.wantVersion(t, worker, tool, "Always", "version 6")

		c.must(t, "docker", "kill", worker)
		partly := c.try(t, "slipway", "load-image", "-f", c.file, versionArchive(t, tool, runtime.GOARCH, "version 7"))
		partly.expect(t, 1)
		wantWords(t, partly.stderr, worker, "stopped")
		c.wantVersion(t, master, tool, "Never", "version 7")
	})
}
