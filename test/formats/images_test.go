package formats_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/image/base"
)

func TestTheImageStore(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(format1, "store"))))
	store, err := image.Open(dir)
	check(t, err)
	wantImages(t, store)
}

func TestTheArchive(t *testing.T) {
	store, err := image.Open(t.TempDir())
	check(t, err)
	_, err = archive.Load(t.Context(), store, bytes.NewReader(stored(t, format1, "archive.tar.gz")), "")
	check(t, err)
	wantImages(t, store)
}

func wantImages(t *testing.T, store *image.Store) {
	listed, err := store.List()
	check(t, err)
	amd64 := []string{"linux/amd64"}
	want(t, "the images", listed, []image.Summary{
		{Name: "e2e/shop:1", Type: "application", Platforms: amd64, Size: 3372, Digest: "sha256:2e83741d4c41fecb1db42bdc8f7170d0762392eefb07f8872a14aa2e203dc393"},
		{Name: "kubernetes:v1.34.3", Type: "rootfs", Platforms: amd64, Size: 12042, Digest: "sha256:f9588823abad1242d4fd16a1c5b0e607a0cc620b53bea300868c1bc702a9582b"},
	})
	for name, wantPayload := range map[string]func(*testing.T, *image.Payload){"kubernetes:v1.34.3": wantBase, "e2e/shop:1": wantApplication} {
		t.Run(name, func(t *testing.T) {
			payload, err := store.Payload(t.Context(), name, "amd64", nil)
			check(t, err)
			defer payload.Close()
			wantPayload(t, payload)
		})
	}
}

func contentOf(t *testing.T, payload *image.Payload, path string) string {
	t.Helper()
	file, found := payload.File(path)
	if !found {
		t.Fatalf("%s lacks %s", payload.Name, path)
	}
	content, err := file.ReadAll(1 << 20)
	check(t, err)
	return string(content)
}

func wantBase(t *testing.T, payload *image.Payload) {
	b, err := base.Read(payload)
	check(t, err)
	want(t, "the versions", b.Versions, base.Versions{
		Kubernetes: "v1.34.3", Etcd: "v3.6.17", CoreDNS: "v1.14.7", Pause: "3.10.1", Containerd: "v2.4.2", Runc: "v1.5.3", CNI: "v1.10.0",
		HAProxy: "v2.6.12", Helm: "v3.19.0", Registry: "v3.1.3", LocalPathProvisioner: "v0.0.37", Busybox: "1.35.0",
	})
	want(t, "the repository", b.Repository, "slipway.local")
	want(t, "the proxy modes", b.ProxyModes, []string{"nftables"})
	want(t, "has storage", b.HasStorage(), true)
	etcd := b.Image(base.Etcd)
	want(t, "etcd's image", fmt.Sprintf("%s %.19s %s", etcd.Ref, etcd.Digest, etcd.File.Path), "slipway.local/etcd:v3.6.17 sha256:915931564fd2 images/etcd.tar")
	want(t, "etcd and pause are for masters only", []bool{etcd.MasterOnly, b.Image(base.Pause).MasterOnly}, []bool{true, false})
	want(t, "kubelet ends with its name", strings.HasSuffix(contentOf(t, payload, "bin/kubelet"), "bin/kubelet"), true)
}

func wantApplication(t *testing.T, payload *image.Payload) {
	want(t, "the variables", payload.Env, []string{"GREETING=hello", "OUTCOME=0"})
	want(t, "the second command", payload.Cmd[1], "kubectl apply -f manifests")
	want(t, "the chart's values", contentOf(t, payload, "charts/cart.values.yaml"), "tag: \"2\"\ncurrency: euro\n")
	images, err := embedded.Read(payload)
	check(t, err)
	var got []string
	for _, each := range images {
		got = append(got, fmt.Sprintf("%s/%s:%s %.19s, %d blobs", each.Host, each.Repository, each.Tag, each.Manifests[0].Digest, len(each.Blobs)))
	}
	want(t, "the container images", got, []string{"docker.io/library/cart:2 sha256:09c36c8d75fa, 2 blobs", "shop.example/front:1 sha256:09c36c8d75fa, 2 blobs"})
}
