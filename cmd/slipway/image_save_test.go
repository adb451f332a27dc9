package main

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/sample"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func userWithShop(t *testing.T) user {
	u := newUser(t)
	t.Chdir(u.dir)
	sample.StoreAt(t, home.Find("").Images()).Put(t, "example/shop:1.0", []string{"amd64", "arm64"})
	return u
}

func putBase(t *testing.T, name string) {
	w, err := sample.StoreAt(t, home.Find("").Images()).NewWriter()
	check(t, err)
	defer w.Close()
	config := v1.Config{Labels: map[string]string{image.LabelType: string(image.TypeBase)}}
	_, err = w.CommitAll(name, []image.Variant{{Arch: "amd64", Config: config}, {Arch: "arm64", Config: config}})
	check(t, err)
}

func TestSaveSaysWhereARedirectedArchiveWent(t *testing.T) {
	userWithShop(t)
	out, err := os.Create("out.tar")
	check(t, err)
	defer out.Close()
	var stderr strings.Builder
	code := execute(t.Context(), []string{"image", "save", "example/shop:1.0"}, strings.NewReader(""), out, &stderr)
	if code != 0 || !strings.Contains(stderr.String(), "the archive is shop-1.0.tar") {
		t.Errorf("exited with %d:\n%s", code, &stderr)
	}
}

func TestFromAPrivateRegistryToAnArchive(t *testing.T) {
	u := userWithShop(t)
	server := httptest.NewUnstartedServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	web := server.Listener.Addr().String() + "/web"
	check(t, os.Mkdir("manifests", 0o700))
	for name, content := range map[string]string{
		"ca.pem":                  string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"Kubefile":                "FROM scratch\nENV TAG=1\nCOPY manifests manifests\nCMD kubectl apply -f deploy\n",
		"manifests/web.yaml.tmpl": "pw: {{ .PW }}\ncontainers: [{image: '" + web + ":{{ .TAG }}', args: ['--image=" + web + "-helper:1']}]\n",
		"Clusterfile": "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\n" +
			"spec: {image: [own:1, app:1], secretEnv: [{name: PW}], hosts: [{roles: [master], ips: [192.0.2.1]}]}\n",
	} {
		check(t, os.WriteFile(name, []byte(content), 0o600))
	}
	u.fails(1, "--ca FILE", "image", "push", "example/shop:1.0", web+":1")
	u.fails(2, "PEM certificates", "image", "pull", web+":1", "--ca", "Kubefile")
	u.run(0, "image", "push", "example/shop:1.0", web+":1", "--ca", "ca.pem")
	u.run(0, "image", "pull", web+":1", "--ca", "ca.pem")

	u.fails(2, "not a version of Kubernetes", "image", "build", "-t", "app:1", "--kube-version", "new")
	stdout, stderr := u.run(0, "image", "build", "-t", "app:1", "-t", "app:2", "--platform", "amd64", "--ca", "ca.pem")
	if !strings.Contains(stdout, "app:2") || !strings.Contains(stderr, "-f deploy") || !strings.Contains(stderr, `-helper:1" looks like an image, and is not embedded`) {
		t.Errorf("build printed:\n%s\n%s", stdout, stderr)
	}
	u.run(0, "image", "inspect", "app:2")

	putBase(t, "own:1")
	save := []string{"image", "save", "-f", "Clusterfile", "--offline"}
	for _, args := range [][]string{save, {"image", "save", "app:1"}} {
		got := result[saved](u, 0, args...).Warnings
		if len(got) != 2 || !strings.Contains(got[0], "-helper:1 is not in the archive") || !strings.Contains(got[1], "-f deploy") {
			t.Errorf("%q: got %q", args, got)
		}
	}
	if _, stderr := u.run(0, append(save, "-e", "TAG=2")...); !strings.Contains(stderr, web+":2 is not in the archive") {
		t.Errorf("save printed:\n%s", stderr)
	}
}

func TestSaveNamesItsArchiveAndLoadReadsIt(t *testing.T) {
	u := userWithShop(t)
	stdout, _ := u.run(0, "image", "save", "example/shop:1.0")
	content, err := os.ReadFile("shop-1.0.tar")
	check(t, err)
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	if !strings.HasSuffix(stdout, "\n"+sum+"  shop-1.0.tar\n") {
		t.Errorf("printed %s", stdout)
	}
	for _, flag := range []string{"--to", "-o", "--output"} {
		if got := result[saved](u, 0, "image", "save", "example/shop:1.0", "docker.io/example/shop:1.0", flag, "other.tar"); got.File != "other.tar" || got.SHA256 != sum {
			t.Errorf("with %s: %+v", flag, got)
		}
	}
	if piped, report := u.run(0, "image", "save", "example/shop:1.0", "--to", "-"); piped != string(content) || !strings.Contains(report, sum) {
		t.Errorf("standard output differs from the file; the report is %s", report)
	}

	u.run(0, "image", "rm", "example/shop:1.0")
	u.stdin = string(content[:len(content)/2])
	u.fails(3, "standard input was not loaded: it is cut short", "image", "load", "-")
	u.stdin = string(content)
	if loaded := result[[]image.Summary](u, 0, "image", "load", "-"); len(loaded) != 1 || len(loaded[0].Platforms) != 2 {
		t.Errorf("loaded %+v", loaded)
	}
	if stdout, _ := u.run(0, "image", "inspect", "example/shop:1.0"); !strings.Contains(stdout, "ENV\nCOLOR=red\n\nCOMMAND\nsh install.sh\n") {
		t.Errorf("inspect printed %s", stdout)
	}
}

func TestSaveChoosesThePlatformOfAClusterfile(t *testing.T) {
	u := userWithShop(t)
	write := func(images, group string) {
		check(t, os.WriteFile("Clusterfile", fmt.Appendf(nil,
			"apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\nspec: {image: [%s], hosts: [{roles: [master], %s}]}\n", images, group), 0o600))
	}
	args := []string{"image", "save", "-f", "Clusterfile", "--offline"}
	putBase(t, "own:1")
	putBase(t, "own:2")
	write("example/shop:1.0", "ips: [192.0.2.1]")
	u.fails(3, clusterfile.DefaultImage+" is not in the store", args...)
	write("own:1, own:2", "ips: [192.0.2.1]")
	u.fails(2, "own:1 and own:2: keep one", args...)
	write("example/shop:1.0, own:1", "ips: [192.0.2.1]")
	for platform, flags := range map[string][]string{"linux/amd64": nil, "linux/arm64": {"--platform", "arm64"}} {
		if got := result[saved](u, 0, append(args, flags...)...); got.File != "demo.tar" || fmt.Sprint(got.Images[0].Platforms) != "["+platform+"]" {
			t.Errorf("with %q: %+v", flags, got)
		}
	}
	u.fails(3, "build or pull it with --platform linux/s390x", append(args, "--platform", "linux/s390x")...)
	u.fails(2, "is the Clusterfile", append(args, "--to", "Clusterfile")...)
	write("kubernetes:v1.34.3", "ips: [192.0.2.1]")
	u.fails(3, "--offline forbids", args...)
	write("example/shop:1.0, own:1", "container: {}")
	u.fails(3, "no container engine", args...)
	u.fails(3, "point DOCKER_HOST at one", append(args, "--platform", "arm64")...)
	if left, _ := filepath.Glob(".slipway-*"); len(left) > 0 {
		t.Errorf("the failures left %v", left)
	}
}

func TestMistakesInMovingImages(t *testing.T) {
	u := userWithShop(t)
	u.fails(2, "either images or a Clusterfile", "image", "save")
	u.fails(2, "either images or a Clusterfile", "image", "save", "-f", "a.tar", "example/shop:1.0")
	u.fails(3, "absent:1", "image", "save", "absent:1")
	u.fails(2, "--platform", "image", "save", "example/shop:1.0", "--platform", "darwin/arm64")
	u.fails(2, "is a folder", "image", "save", "example/shop:1.0", "--to", u.dir)
	u.fails(2, "cannot write", "image", "save", "example/shop:1.0", "--to", "absent/a.tar")
	u.fails(2, "absent.tar", "image", "load", "-i", "absent.tar")
	u.fails(2, "name one archive", "image", "load")
	u.fails(2, "NAME:TAG@DIGEST", "image", "pull", "127.0.0.1:1/shop@sha256:"+strings.Repeat("a", 64))
	u.fails(3, "absent:1", "image", "push", "absent:1", "127.0.0.1:1/shop:1")
	u.fails(2, "names no registry and repository", "image", "push", "example/shop:1.0", "127.0.0.1:1")
}
