package embedded

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway/slipway/internal/image"
)

// layout is the files of a payload, by path.
type layout map[string]string

func (l layout) putBlob(content string) v1.Descriptor {
	digest, size, _ := v1.SHA256(strings.NewReader(content))
	l[BlobPath(digest)] = content
	return v1.Descriptor{Digest: digest, Size: size}
}

func (l layout) putManifest(layer string) v1.Descriptor {
	data, _ := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.DockerManifestSchema2, Config: l.putBlob("{}"), Layers: []v1.Descriptor{l.putBlob(layer)},
	})
	return l.putBlob(string(data))
}

func (l layout) putIndex(manifests ...v1.Descriptor) v1.Descriptor {
	data, _ := json.Marshal(v1.IndexManifest{SchemaVersion: 2, Manifests: manifests})
	return l.putBlob(string(data))
}

func (l layout) putList(entries ...Entry) {
	file, _ := NewList(entries)
	data, _ := file.ReadAll(maxListSize)
	l[ListPath] = string(data)
}

func (l layout) putLinks(repository, tag string, manifests ...v1.Descriptor) {
	dir := repositoriesDir + "/" + repository + "/_manifests/"
	if tag != "" {
		l[dir+"tags/"+tag+"/current/link"] = manifests[0].Digest.String()
	}
	for _, manifest := range manifests {
		l[dir+"revisions/sha256/"+manifest.Digest.Hex+"/link"] = manifest.Digest.String()
	}
}

func (l layout) images() ([]Image, error) {
	payload := &image.Payload{Name: "shop:1"}
	for path, content := range l {
		payload.Files = append(payload.Files, image.NewFile(path, 0o644, []byte(content)))
	}
	return Read(payload)
}

func TestReadFindsNothingWithoutTheFolder(t *testing.T) {
	if images, err := (layout{"manifests/a.yaml": "a"}).images(); images != nil || err != nil {
		t.Errorf("got %v, %v", images, err)
	}
}

func TestReadJoinsBothLayouts(t *testing.T) {
	l := layout{}
	web, pinned, other := l.putManifest("web"), l.putManifest("pinned"), layout{}.putManifest("another platform")
	index, pinnedIndex := l.putIndex(other, web), l.putIndex(pinned, other)
	l.putList(Entry{"quay.example:5000/a/web:1", index.Digest}, Entry{"docker.io/library/db@" + pinned.Digest.String(), pinned.Digest})
	l.putLinks("library/web", "v2", index, web)
	l.putLinks("pause", "", pinned, pinnedIndex)

	images, err := l.images()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, img := range images {
		layer, err := img.Blobs[1].Open()
		if err != nil {
			t.Fatal(err)
		}
		content, _ := io.ReadAll(layer)
		got = append(got, fmt.Sprintf("%q %s %s %d %s", img.Host, img.Name(), img.Manifests[0].MediaType, len(img.Manifests), content))
	}
	want := []string{
		fmt.Sprintf(`"docker.io" docker.io/library/db@%s %s 1 pinned`, pinned.Digest, types.DockerManifestSchema2),
		fmt.Sprintf(`"" library/web:v2 %s 2 web`, types.OCIImageIndex),
		fmt.Sprintf(`"" pause@%s %s 2 pinned`, pinnedIndex.Digest, types.OCIImageIndex),
		fmt.Sprintf(`"quay.example:5000" quay.example:5000/a/web:1 %s 2 web`, types.OCIImageIndex),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	web, layer := layout{}.putManifest("web"), layout{}.putBlob("web")
	for want, spoil := range map[string]func(l layout){
		"blob " + layer.Digest.String() + " is missing": func(l layout) { delete(l, BlobPath(layer.Digest)) },
		"blob " + web.Digest.String() + " is missing":   func(l layout) { delete(l, BlobPath(web.Digest)) },
		"does not match its digest":                     func(l layout) { l[BlobPath(layer.Digest)] = "wet" },
		"manifests of its index are missing":            func(l layout) { l.putLinks("a", "1", l.putIndex(layout{}.putManifest("absent"))) },
		"schema version 1":                              func(l layout) { l.putLinks("a", "1", l.putBlob(`{"schemaVersion":1}`)) },
		`"" is not a SHA-256 digest`:                    func(l layout) { l.putLinks("a", "1", l.putBlob(`{"schemaVersion":2}`)) },
		"not a valid name for a repository":             func(l layout) { l.putLinks("Web Shop", "1", web) },
		"not a valid tag":                               func(l layout) { l.putLinks("a", "-1", web) },
		"does not lead to a digest":                     func(l layout) { l[repositoriesDir+"/a/_manifests/tags/1/current/link"] = "" },
		"not a valid image name":                        func(l layout) { l.putList(Entry{"docker.io/../a:1", web.Digest}) },
		"neither a tag nor a digest":                    func(l layout) { l.putList(Entry{"docker.io/library/a", web.Digest}) },
		"another digest":                                func(l layout) { l.putList(Entry{"docker.io/library/a@" + layer.Digest.String(), web.Digest}) },
		"upgrade Slipway":                               func(l layout) { l[ListPath] = `{"format":2,"images":{}}` },
		"states no format":                              func(l layout) { l[ListPath] = `{}` },
		"images.json is damaged":                        func(l layout) { l[ListPath] = `{"format":1,` },
	} {
		l := layout{}
		l.putList(Entry{"docker.io/library/web:1", l.putManifest("web").Digest})
		spoil(l)
		if _, err := l.images(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "shop:1") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
