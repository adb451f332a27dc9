package build

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
)

func listOf(names ...string) files {
	return files{"Kubefile": scratch + "COPY registry registry", "images/shim/list": strings.Join(names, "\n")}
}

func names(result Result) (short []string) {
	for _, each := range result.Images {
		short = append(short, strings.TrimPrefix(each.Name, "docker.io/library/"))
	}
	return short
}

func TestEachArchitectureGetsItsOwnPartOfAnIndex(t *testing.T) {
	f := newFixture(t)
	web, pinned := f.push("web:1", f.index("amd64", "s390x", "arm64")), f.push("db:1", f.index("arm64", "amd64"))
	f.push("db:1", f.index("amd64"))
	only := f.push("only:arm64", f.container("arm64", 100))
	context := listOf("web:1", "db:1@"+pinned, "ignored:1")
	context["Kubefile"] += "\nCOPY $TARGETARCH.yaml manifests/"
	context["amd64.yaml"], context["arm64.yaml"], context[".sealignore"], context[".dockerignore"] = "", "image: only:arm64", "ignored:*", "images"

	both := []string{"linux/amd64", "linux/arm64"}
	wantEqual(t, f.build("a", context, "amd64", "arm64").Images, []Embedded{
		{"docker.io/library/db@" + pinned, pinned, both}, {"docker.io/library/only:arm64", only, both[1:]}, {"docker.io/library/web:1", web, both},
	})
	for arch, count := range map[string]int{"amd64": 2, "arm64": 3} {
		images, err := embedded.Read(f.payload("a", arch))
		must(t, err)
		wantEqual(t, len(images), count)
		last := images[count-1]
		wantEqual(t, fmt.Sprint(last.Digest(), len(last.Manifests), len(last.Blobs)), web+" 2 2")
		r, err := last.Blobs[0].Open()
		must(t, err)
		config, err := v1.ParseConfigFile(r)
		must(t, err)
		must(t, r.Close())
		wantEqual(t, config.Architecture, arch)
	}
}

func TestAllThatCannotBeFetchedIsReportedTogether(t *testing.T) {
	f := newFixture(t)
	f.push("index:1", f.index("arm64", "s390x"))
	f.push("single:1", f.container("arm64", 100))
	var spoilt string
	for _, name := range []string{"one:1", "two:1"} {
		img := f.container("amd64", 100)
		f.push(name, img)
		manifest, err := img.Manifest()
		must(t, err)
		spoilt += manifest.Layers[0].Digest.String()
	}
	_, err := f.try("a", listOf("absent:1", "index:1", "single:1", "one:1").write(t))
	wantError(t, err, "3 of 4", "absent:1 (in images/shim/list:1): no such image",
		"index:1 (in images/shim/list:2): it has no image for linux/amd64, only for [linux/arm64, linux/s390x]", "single:1")

	f.spoilt.Store(spoilt)
	_, err = f.try("a", listOf("one:1", "two:1").write(t))
	wantError(t, err, "2 of 2", "wrong checksum")
	f.spoilt.Store("")
	wantEqual(t, names(f.build("a", listOf("one:1", "two:1"))), []string{"one:1", "two:1"})
}

func TestLargeBlobsAreSharedAndFetchedOnce(t *testing.T) {
	f := newFixture(t)
	f.push("large:1", f.container("amd64", ownLayerSize))
	f.push("small:1", f.container("amd64", 100))
	f.build("a", listOf("large:1", "small:1"))
	f.blobReads.Store(0)
	f.build("b", listOf("large:1"))
	// The one read is of the configuration, for its platform.
	wantEqual(t, f.blobReads.Load(), 1)

	writer, err := f.store.NewWriter()
	must(t, err)
	defer writer.Close()
	layersOf := func(name string) []image.Layer {
		layers, _, err := writer.LayersOf(name, "amd64")
		must(t, err)
		return layers
	}
	if a, b := layersOf("a"), layersOf("b"); len(a) != 2 || fmt.Sprint(a[0]) != fmt.Sprint(b[0]) {
		t.Errorf("the layers are %v and %v", a, b)
	}
}

func TestAChildFetchesOnlyWhatItChanges(t *testing.T) {
	f := newFixture(t)
	old := f.push("web:1", f.container("amd64", 100))
	f.push("web:2", f.container("amd64", 100))
	f.build("parent", files{
		"Kubefile": scratch + "ENV TAG=1\nCOPY manifests manifests", ".sealignore": "ignored:1",
		"manifests/a.yaml.tmpl": "containers: [{image: 'web:{{ .TAG }}'}, {image: 'ignored:1'}]",
	})
	f.push("web:1", f.container("amd64", 100))
	child := f.build("child", files{"Kubefile": "FROM parent\nENV TAG=2", "images/shim/list": "web:1"})
	wantEqual(t, names(child), []string{"web:1", "web:2"})
	wantEqual(t, child.Images[0].Digest, old)
}

func TestACopiedRegistryFolderIsCheckedAndKept(t *testing.T) {
	f := newFixture(t)
	f.push("old:1", f.container("amd64", 100))
	f.push("new:1", f.container("amd64", 100))
	digest := f.build("source", listOf("old:1")).Images[0].Digest
	context := listOf("new:1")
	for _, file := range f.payload("source", "amd64").Files {
		content, err := file.ReadAll(1 << 20)
		must(t, err)
		context[file.Path] = string(content)
	}
	context["registry/docker/registry/v2/repositories/sealed/_manifests/tags/1/current/link"] = digest
	wantEqual(t, names(f.build("a", context)), []string{"new:1", "old:1", "sealed:1"})

	blobs := f.payload("source", "amd64").Under("registry/docker")
	context[blobs[slices.IndexFunc(blobs, func(f image.File) bool { return "sha256:"+f.SHA256 != digest })].Path] = "cut"
	_, err := f.try("a", context.write(t))
	wantError(t, err, "old:1", "does not match its digest")
}

func TestAnArchiveStandsInForTheRegistry(t *testing.T) {
	f := newFixture(t)
	img := f.container("amd64", 100)
	var saved bytes.Buffer
	must(t, tarball.Write(name.MustParseReference("built:here"), img, &saved))
	context := listOf("web:1")
	context["images/skopeo/tar.txt"], context["images/skopeo/web.tar"] = "docker-archive:web.tar@web:1\n", saved.String()
	wantEqual(t, names(f.build("a", context)), []string{"web:1"})
	images, err := embedded.Read(f.payload("a", "amd64"))
	must(t, err)
	config, err := img.ConfigName()
	must(t, err)
	wantEqual(t, images[0].Blobs[0].Digest, config)

	_, err = f.try("a", context.write(t), "arm64")
	wantError(t, err, "web:1 (in images/skopeo/tar.txt:1): it has no image for linux/arm64")
	context["images/skopeo/web.tar"] = saved.String()[:saved.Len()/2]
	context["images/skopeo/tar.txt"] += "oci-archive:absent.tar@db:1"
	_, err = f.try("a", context.write(t))
	wantError(t, err, "2 of 2", "images/skopeo/web.tar: ", "absent.tar is not a file in the context")
}

func TestAnOperatorsImagesAreEmbeddedIfTheyExist(t *testing.T) {
	f := newFixture(t)
	f.push("operator:1", f.container("amd64", 100))
	f.push("engine:1", f.container("amd64", 100))
	built := f.build("a", files{
		"Kubefile":         scratch + "COPY manifests manifests",
		"manifests/a.yaml": "containers: [{image: 'operator:1', args: [--engine-image, 'engine:1', '--spare-image=absent:1']}]",
	})
	wantEqual(t, names(built), []string{"engine:1", "operator:1"})
	if len(built.Warnings) != 1 || !strings.Contains(built.Warnings[0], `"absent:1" looks like an image, and is not embedded`) {
		t.Errorf("got %q", built.Warnings)
	}
}
