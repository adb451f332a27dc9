//go:build e2e

package e2e

import (
	"io"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/slipway/slipway/test/internal/testregistry"
)

const sealosPod = `
apiVersion: v1
kind: Pod
metadata: {name: blog}
spec:
  nodeSelector: {tier: shop}
  containers: [{name: web, image: "blogs.example/team/blog:3", command: [sh, -c, "echo {{ .TITLE }}; cat /origin; exec sleep 86400"]}]
`

// sealosImage is put together without Slipway, as sealos's builder leaves one: its labels, a
// registry folder that knows no hosts, a script with no execute bit, and $(NAME) in a command.
func sealosImage(t *testing.T) v1.Image {
	blog := testregistry.Busybox(t, runtime.GOARCH, testregistry.File{Path: "origin", Content: "the blog's image\n"})
	files := map[string][]byte{"manifests/blog.yaml.tmpl": []byte(sealosPod), "install.sh": []byte("#!/bin/bash\nkubectl apply -f \"$1\"\n")}
	const root, repository = "registry/docker/registry/v2/", "repositories/team/blog/"
	add := func(links string, content []byte, digest v1.Hash) {
		files[root+"blobs/sha256/"+digest.Hex[:2]+"/"+digest.Hex+"/data"] = content
		files[root+repository+links+"/sha256/"+digest.Hex+"/link"] = []byte(digest.String())
	}
	get := func(content []byte, err error) []byte { return value(t, content, err) }
	hash := func(digest v1.Hash, err error) v1.Hash { return value(t, digest, err) }
	add("_manifests/revisions", get(blog.RawManifest()), hash(blog.Digest()))
	add("_manifests/tags/3/index", get(blog.RawManifest()), hash(blog.Digest()))
	files[root+repository+"_manifests/tags/3/current/link"] = []byte(hash(blog.Digest()).String())
	add("_layers", get(blog.RawConfigFile()), hash(blog.ConfigName()))
	layers, err := blog.Layers()
	for _, layer := range value(t, layers, err) {
		content, err := layer.Compressed()
		add("_layers", get(io.ReadAll(value(t, content, err))), hash(layer.Digest()))
	}

	image, err := crane.Image(files)
	config, err := value(t, image, err).ConfigFile()
	config = value(t, config, err)
	config.OS, config.Architecture = "linux", runtime.GOARCH
	config.Config = v1.Config{
		Labels: map[string]string{"sealos.io.type": "application"},
		Env:    []string{"PATH=/nowhere", "TITLE=untitled", "FOLDER=manifests"},
		Cmd:    []string{"/bin/sh", "-c", "./install.sh $(FOLDER)"},
	}
	image, err = mutate.ConfigFile(image, config)
	return value(t, image, err)
}

func value[T any](t *testing.T, value T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return value
}
