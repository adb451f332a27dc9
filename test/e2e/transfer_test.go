//go:build e2e && full

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/bundle"
	"github.com/slipway/slipway/internal/image/testdata/mirror"
	"github.com/slipway/slipway/internal/image/testdata/sample"
	"github.com/slipway/slipway/test/internal/testregistry"
)

type savedArchive struct {
	SHA256 string
	Images []bundle.Contents
}

func TestTransferThroughARegistry(t *testing.T) {
	takeTurn(t)
	registry := testregistry.Start(t, testregistry.Options{User: "ann", Password: "p@ss: word"})
	stranger := shell{}.withEmptyStore(t).with("DOCKER_CONFIG=" + t.TempDir())
	ann := stranger.with("DOCKER_CONFIG=" + registry.DockerConfig(t))
	digestOf := func(s shell, args ...string) string {
		return decode[image.Summary](t, s.must(t, append([]string{"slipway", "-o", "json", "image"}, args...)...)).Digest
	}

	for tag, artifact := range map[string]testregistry.Artifact{
		"single": sample.Foreign(t, "linux", "amd64", "f=1"), "attested": sample.Attested(t, "linux/amd64", "linux/arm64"),
	} {
		digest, name := registry.Push(t, "shop:"+tag, artifact).String(), registry.Host+"/shop:"+tag
		denied := stranger.try(t, "slipway", "image", "pull", name)
		denied.expect(t, 1)
		wantWords(t, denied.stderr, "docker login "+registry.Host)
		wantEqual(t, "pulled", digestOf(ann, "pull", name), digest)

		archive, far := filepath.Join(t.TempDir(), "shop.tar.gz"), ann.withEmptyStore(t)
		ann.must(t, "slipway", "image", "save", name, "-o", archive)
		far.must(t, "slipway", "image", "load", archive)
		stranger.try(t, "slipway", "image", "push", name, registry.Host+"/copy").expect(t, 1)
		wantEqual(t, "pushed", digestOf(far, "push", name, registry.Host+"/copy"), digest)
		wantEqual(t, "the copy", digestOf(ann.withEmptyStore(t), "pull", registry.Host+"/copy:"+tag), digest)
	}
	ann.try(t, "slipway", "image", "pull", registry.Host+"/shop:absent").expect(t, 3)

	t.Run("what docker saves loads", func(t *testing.T) {
		name := registry.Host + "/shop:single"
		ann.must(t, "docker", "pull", "--platform", "linux/amd64", name)
		defer ann.must(t, "docker", "rmi", name)
		far := ann.withEmptyStore(t)
		far.feed(t, ann.try(t, "docker", "save", name).stdout, "slipway", "image", "load", "-").expect(t, 0)
		wantEqual(t, "its file", decode[image.Details](t, far.must(t, "slipway", "image", "inspect", name, "-o", "json")).Files[0].Path, "f")
	})

	t.Run("save makes and pulls what a Clusterfile lacks", func(t *testing.T) {
		parts, upstream := mirror.Parts{runtime.GOARCH: os.Getenv("LAB_PARTS")}, testregistry.Start(t, testregistry.Options{})
		parts.Push(t, upstream.Host)
		files := httptest.NewServer(http.FileServer(http.Dir(parts.Files(t))))
		defer files.Close()
		dir := t.TempDir()
		file := writeFile(t, filepath.Join(dir, "Clusterfile"), fmt.Sprintf(`apiVersion: slipway/v1
kind: Cluster
metadata: {name: far}
spec:
  image: [kubernetes:v1.34.3, "%[1]s/shop:attested"]
  registries: [{host: "%[1]s", username: ann, passwordEnv: SHOP_PASSWORD}]
  hosts: [{roles: [master], ips: [10.77.1.100]}]
`, registry.Host))
		laptop := stranger.withEmptyStore(t).with(mirror.Env(files.URL, upstream.URL())...).with("SHOP_PASSWORD=p@ss: word")
		wantWords(t, laptop.must(t, "slipway", "image", "save", "-f", file, "--platform", runtime.GOARCH, "--to", filepath.Join(dir, "far.tar")),
			"kubernetes:v1.34.3", "registry.k8s.io/kube-apiserver:v1.34.3", "/shop:attested")
	})
}

func TestOneArchiveBringsUpContainerNodes(t *testing.T) {
	// The lab's own node image stays. This one is gone from the engine once its name is.
	const nodeImage = "e2e-transfer/node:1"
	laptop := shell{}
	scratch := laptop.must(t, "docker", "create", "slipway/node:1")
	laptop.must(t, "docker", "commit", scratch, nodeImage)
	// Not its ID, which in the containerd image store depends on how the layers are compressed.
	describe := []string{"docker", "image", "inspect", "--format", "{{.RootFS.Layers}} {{json .Config.Cmd}} {{json .Config.Env}}", nodeImage}
	original := laptop.must(t, describe...)
	laptop.must(t, "docker", "rm", scratch)
	t.Cleanup(func() {
		laptop.try(t, "docker", "rmi", nodeImage)
		laptop.try(t, "slipway", "image", "rm", nodeImage)
	})

	// Without the prepared image, Bootstrap does all that it would on a bare host.
	c := newCluster(t, "transfer", `
  engine: {cache: false}
  hosts:
    - {roles: [master], container: {image: "`+nodeImage+`"}}
    - {roles: [node], container: {image: "`+nodeImage+`"}}
`)
	archive := filepath.Join(t.TempDir(), "cluster.tar")
	saved := decode[savedArchive](t, laptop.must(t, "slipway", "image", "save", "-f", c.file, "--offline", "--to", archive, "-o", "json"))
	wantEqual(t, "checksum", saved.SHA256, strings.Fields(laptop.must(t, "sha256sum", archive))[0])
	laptop.must(t, "docker", "rmi", nodeImage)

	c.shell = c.withEmptyStore(t)
	noEngine := c.with("DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "absent"))
	cut := noEngine.try(t, "sh", "-c", `head -c 30000000 "$0" | slipway image load -`, archive)
	cut.expect(t, 3)
	wantWords(t, cut.stderr, "cut short")
	wantEqual(t, "images after a cut archive", c.must(t, "slipway", "image", "ls", "-o", "json"), "[]")

	noEngine.must(t, "slipway", "image", "load", archive)
	listed := decode[[]image.Summary](t, c.must(t, "slipway", "image", "ls", "-o", "json"))
	wantEqual(t, "loaded", fmt.Sprint(listed), fmt.Sprint([]image.Summary{saved.Images[1].Summary, saved.Images[0].Summary}))
	wantEqual(t, "type", listed[0].Type, image.TypeNode)

	c.applyAfterKill(t, inBootstrap, "--offline")
	c.wantTraffic(t, c.node("node-1"), c.node("node-1"))
	wantEqual(t, "the node image", c.must(t, describe...), original)
}
