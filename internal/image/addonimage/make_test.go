package addonimage

import (
	"archive/zip"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	ggcrremote "github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/image/testdata/sample"
)

// mirrored returns the add-on metrics with pins of its own, and serves what they name.
func mirrored(t *testing.T) addon.Addon {
	a := addon.Metrics()
	const rights = "{kind: ServiceAccount, metadata: {name: reader}}\n---\n{kind: Deployment, metadata: {name: unwanted}}\n"
	var zipped bytes.Buffer
	archive, path, version := zip.NewWriter(&zipped), "manifests/base/rbac.yaml", a.Sources[0].Version
	file, err := archive.Create("metrics-server-" + version[1:] + "/" + path)
	sample.Must(t, err)
	_, err = io.WriteString(file, rights)
	sample.Must(t, err)
	sample.Must(t, archive.Close())
	a.Sources[0].Sum, err = dirhash.Hash1([]string{path}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(rights)), nil })
	sample.Must(t, err)

	mux := http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.HandleFunc("/hub/kubernetes-sigs/metrics-server/archive/refs/tags/"+version+".zip", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(zipped.Bytes()) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv(sourcesMirror, server.URL+"/hub")
	t.Setenv("SLIPWAY_MIRROR_KUBERNETES_REGISTRY", server.URL+"/k8s")

	// The tag has since moved to another image.
	tag, err := name.NewTag(strings.TrimPrefix(server.URL, "http://") + "/k8s/metrics-server/metrics-server:" + a.Programs[0].Version)
	sample.Must(t, err)
	pinned := sample.Attested(t, "linux/amd64", "linux/arm64")
	sample.Must(t, ggcrremote.WriteIndex(tag, pinned))
	sample.Must(t, ggcrremote.Write(tag, sample.Foreign(t, "linux", "amd64", "other=1")))
	digest, err := pinned.Digest()
	sample.Must(t, err)
	a.Programs[0].Digest = digest.String()
	return a
}

func fromUpstream(t *testing.T, a addon.Addon) (sample.Store, error) {
	store := sample.NewStore(t)
	registries, err := remote.New(remote.Options{})
	sample.Must(t, err)
	_, err = FromUpstream(t.Context(), store.Store, a, registries, Options{CacheDir: t.TempDir()})
	return store, err
}

func TestAnImageFromUpstreamHasWhatIsPinned(t *testing.T) {
	a := mirrored(t)
	store, err := fromUpstream(t, a)
	sample.Must(t, err)
	for _, arch := range []string{"amd64", "arm64"} {
		payload, err := store.Payload(t.Context(), a.Pinned(), arch, nil)
		sample.Must(t, err)
		defer payload.Close()
		carried, err := embedded.Read(payload)
		sample.Must(t, err)
		if program := a.Programs[0]; len(carried) != 1 || carried[0].Name() != program.Repository+":"+program.Version || carried[0].Digest().String() != program.Digest {
			t.Errorf("%s carries %+v", arch, carried)
		}
		if taken := payload.Under("upstream"); len(taken) != 1 || taken[0].Path != "upstream/rights/serviceaccount-reader.yaml" {
			t.Errorf("%s has taken %+v", arch, taken)
		}
	}
}

func TestWhatIsNotPinnedIsRefused(t *testing.T) {
	a := mirrored(t)
	a.Programs[0].Digest = addon.Metrics().Programs[0].Digest
	_, err := fromUpstream(t, a)
	sample.WantError(t, err, "cannot be fetched", "SLIPWAY_MIRROR_KUBERNETES_REGISTRY")

	a.Sources = addon.Metrics().Sources
	_, err = fromUpstream(t, a)
	sample.WantError(t, err, "it has the checksum", a.Sources[0].Sum)
}

func TestAFolderThatWillNotDo(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"versions.yaml":                   {},
		"a version that starts with v0.":  {"versions.yaml": "metrics-server: v9.0.0"},
		"bin/metrics-server is missing":   {"versions.yaml": "metrics-server: " + addon.MetricsServerSource.Version, "bin/other": ""},
		"bin/metrics-server: not a Linux": {"versions.yaml": "metrics-server: " + addon.MetricsServerSource.Version, "bin/metrics-server": "#!/bin/sh"},
	} {
		dir := t.TempDir()
		for path, content := range files {
			sample.Must(t, writeFile(filepath.Join(dir, path), []byte(content)))
		}
		_, err := FromDir(t.Context(), sample.NewStore(t).Store, addon.Metrics(), dir, Options{})
		sample.WantError(t, err, want)
	}
}
