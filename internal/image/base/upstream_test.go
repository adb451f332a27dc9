package base

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/testdata/mirror"
)

// fakeUpstream serves both architectures, and is what every mirror variable names.
type fakeUpstream struct {
	url, files string
	requests   atomic.Int64
	// rewrite, if set, changes the path of each request.
	rewrite atomic.Pointer[strings.Replacer]
}

func newUpstream(t *testing.T, change func(parts)) *fakeUpstream {
	t.Helper()
	all := mirror.Parts{}
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		p := newParts(t, machine).withOptional(t, machine)
		p["bin/kubelet"] = elfFile(t, machine, testLoader, "libresolv.so.2")
		p["cni/bridge"] = elfFile(t, machine, "")
		p["haproxy-lib/libc.so.6"] = append(elfFile(t, machine, ""), "newer"...)
		if change != nil {
			change(p)
		}
		all[arch] = p.write(t)
	}
	u := &fakeUpstream{files: all.Files(t)}
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(u.files)))
	routes.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.requests.Add(1)
		if rewrite := u.rewrite.Load(); rewrite != nil {
			r.URL.Path = rewrite.Replace(r.URL.Path)
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	u.url = server.URL
	for _, entry := range append(mirror.Env(u.url, u.url), "HOME="+t.TempDir(), "DOCKER_CONFIG="+t.TempDir()) {
		variable, value, _ := strings.Cut(entry, "=")
		t.Setenv(variable, value)
	}
	all.Push(t, server.Listener.Addr().String())
	u.requests.Store(0)
	return u
}

func fromUpstream(t *testing.T, store *image.Store, archs ...string) image.Summary {
	t.Helper()
	summary, err := FromUpstream(t.Context(), store, "v1.34.3", UpstreamOptions{Architectures: archs})
	check(t, err)
	return summary
}

func stored(t *testing.T, store *image.Store, arch string) *Base {
	t.Helper()
	payload, err := store.Peek(t.Context(), "kubernetes:v1.34.3", arch)
	check(t, err)
	t.Cleanup(func() { payload.Close() })
	b, err := Read(payload)
	check(t, err)
	return b
}

func TestFromUpstream(t *testing.T) {
	newUpstream(t, nil)
	store, cache := newStore(t), t.TempDir()
	left := map[string]int64{}
	_, err := FromUpstream(t.Context(), store, "1.34.3", UpstreamOptions{
		Architectures: []string{"arm64", "amd64", "arm64"}, CacheDir: cache,
		Progress: func(step string, done, total int64) { left[step] = total - done },
	})
	check(t, err)
	if got, want := fmt.Sprint(left), "map[Compressing layers for amd64:0 Compressing layers for arm64:0 Downloading:0]"; got != want {
		t.Errorf("bytes left in each step: %s", got)
	}
	if kept, _ := filepath.Glob(filepath.Join(cache, downloadsDir, "*")); len(kept) != 2 {
		t.Errorf("the cache holds more than blobs and a lock: %v", kept)
	}
	outline, err := Outline("v1.34.3")
	check(t, err)
	outline.Versions.Keepalived = "" // Debian has no mirror here

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		b := stored(t, store, arch)
		var got strings.Builder
		for _, file := range b.Files {
			fmt.Fprintf(&got, "%o %s\n", file.Mode, file.Path)
		}
		fmt.Fprintf(&got, "\n%s\n%s", describe(b), read(t, b, "bin/haproxy"))
		golden(t, "upstream.txt", got.String())
		if describe(b) != describe(outline) || !IsUpstream(b) {
			t.Errorf("%s differs from its outline:\n%s", arch, describe(outline))
		}
		libc := elfFile(t, machine, "")
		if !bytes.Equal(read(t, b, "tools/lib/libc.so.6"), libc) || !bytes.Equal(read(t, b, "tools/lib/haproxy/libc.so.6"), append(libc, "newer"...)) {
			t.Errorf("%s: a tool has the C library of another image", arch)
		}
		for _, img := range b.SystemImages {
			wantImportable(t, b, img)
		}
	}
}

func describe(b *Base) string {
	text := fmt.Sprintf("%s %+v %s %v\n", b.Name, b.Versions, b.Repository, b.ProxyModes)
	for _, img := range b.SystemImages {
		text += fmt.Sprintln(img.Component, img.Ref, img.Tag, img.MasterOnly)
	}
	return text
}

func wantImportable(t *testing.T, b *Base, img SystemImage) {
	t.Helper()
	index, err := layout.ImageIndexFromPath(untarred(t, read(t, b, img.File.Path)))
	check(t, err)
	digest, err := v1.NewHash(img.Digest)
	check(t, err)
	inside, err := index.Image(digest)
	check(t, err)
	check(t, validate.Image(inside))
	config, err := inside.ConfigFile()
	check(t, err)
	if id, err := inside.ConfigName(); err != nil || id.String() != img.ConfigDigest || config.Architecture != b.Arch {
		t.Errorf("%s has the ID %s and is for %s (%v)", img.Ref, id, config.Architecture, err)
	}
}

func TestAddingAnArchitectureGivesTheSameDigest(t *testing.T) {
	newUpstream(t, nil)
	atOnce := fromUpstream(t, newStore(t), "amd64", "arm64")
	store := newStore(t)
	fromUpstream(t, store, "arm64")
	if added := fromUpstream(t, store, "amd64"); added.Digest != atOnce.Digest || len(added.Platforms) != 2 {
		t.Errorf("got %+v, want %+v", added, atOnce)
	}
}

func TestAnAddedArchitectureKeepsTheStoredVersions(t *testing.T) {
	u := newUpstream(t, nil)
	first := newStore(t)
	fromUpstream(t, first, "amd64")
	labels := stored(t, first, "amd64").Labels
	labels[image.LabelVersionPrefix+"haproxy"] = "3.0.1"
	for _, field := range new(Versions).optionalFields() {
		delete(labels, image.LabelVersionPrefix+field.key)
	}
	store := newStore(t)
	w, err := store.NewWriter()
	check(t, err)
	_, err = w.Commit("kubernetes:v1.34.3", "amd64", v1.Config{Labels: labels}, nil)
	check(t, cmp.Or(err, w.Close()))

	u.rewrite.Store(strings.NewReplacer("3.2.25", "absent", "manifests/3.0.1", "manifests/3.2.25"))
	fromUpstream(t, store, "arm64")
	added := stored(t, store, "arm64")
	if _, hasHelm := added.File(HelmProgram); added.Versions.HAProxy != "3.0.1" || hasHelm || added.HasStorage() {
		t.Errorf("got %s with Helm: %v", describe(added), hasHelm)
	}
}

func TestAMirrorMayKeepCoreDNSOneLevelUp(t *testing.T) {
	u := newUpstream(t, nil)
	want := fromUpstream(t, newStore(t), "amd64")
	u.rewrite.Store(strings.NewReplacer("/v2/coredns/coredns/", "/v2/absent/", "/v2/coredns/", "/v2/coredns/coredns/"))
	if got := fromUpstream(t, newStore(t), "amd64"); got.Digest != want.Digest {
		t.Errorf("got %s, want %s", got.Digest, want.Digest)
	}
}

func TestFromUpstreamRefusesBeforeAnyRequest(t *testing.T) {
	u := newUpstream(t, nil)
	store := newStore(t)
	_, err := FromDir(t.Context(), store, newParts(t, elf.EM_X86_64).write(t), Options{})
	check(t, err)
	if IsUpstream(stored(t, store, "amd64")) {
		t.Error("a base from a folder passes for upstream's")
	}
	host := strings.TrimPrefix(u.url, "http://")
	for _, test := range []struct {
		version string
		opts    UpstreamOptions
		want    string
	}{
		{version: "v1.30.9", want: "use 1.31 to 1.37"},
		{version: "v1.38.0", want: "use 1.31 to 1.37"},
		{version: "v1.34", want: "not a full Kubernetes version"},
		{opts: UpstreamOptions{Architectures: []string{"s390x"}}, want: "use linux/amd64 or linux/arm64"},
		{opts: UpstreamOptions{Name: "No:Such:Name"}, want: "invalid image name"},
		{opts: UpstreamOptions{Architectures: []string{"arm64"}}, want: "taken by an image for amd64 that is not upstream's"},
		{opts: UpstreamOptions{Mirrors: Mirrors{Runc: "ftp://ops:s3cret@" + host}}, want: "--mirror-runc or SLIPWAY_MIRROR_RUNC: write one address"},
		{opts: UpstreamOptions{Mirrors: Mirrors{DockerHub: "ops:s3cret@" + host}}, want: "docker login " + host},
	} {
		_, err := FromUpstream(t.Context(), store, cmp.Or(test.version, "v1.34.3"), test.opts)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
	if n := u.requests.Load(); n > 0 {
		t.Errorf("%d requests were made", n)
	}
}

func TestAFailedBuildStoresNothing(t *testing.T) {
	for _, test := range []struct {
		name    string
		parts   func(parts)
		rewrite []string
		mirrors func(host string) Mirrors
		want    []string
	}{
		{name: "a missing file", rewrite: []string{"arm64/kubelet", "absent"}, want: []string{"arm64/kubelet.sha256", "404", "SLIPWAY_MIRROR_KUBERNETES "}},
		{name: "a missing image", rewrite: []string{"/etcd/", "/absent/"}, want: []string{"/etcd:3.6.5-0", "no such image", "SLIPWAY_MIRROR_KUBERNETES_REGISTRY"}},
		{name: "a wrong checksum", rewrite: []string{"runc.arm64", "runc.sha256sum"}, want: []string{"v1.5.3/runc.arm64: wrong checksum"}},
		{name: "another architecture", rewrite: []string{"arm64/kubeadm", "amd64/kubeadm"}, want: []string{"kubeadm is built for amd64, not arm64"}},
		{name: "a missing Helm", rewrite: []string{"/helm/", "/absent/"}, want: []string{"helm-v3.22.2-linux-", "404", "SLIPWAY_MIRROR_HELM "}},
		{name: "a page for a registry", parts: func(p parts) { p[RegistryProgram] = []byte("<html>") }, want: []string{"registry_3.1.3_linux_", "no ELF header"}},
		{name: "a missing plugin", parts: func(p parts) { delete(p, "cni/ptp") }, want: []string{"lack cni/ptp"}},
		{name: "a missing library", parts: func(p parts) { delete(p, "lib/libmnl.so.0") }, want: []string{"take nft", "has no libmnl.so.0"}},
		{name: "a registry without http://", mirrors: func(host string) Mirrors { return Mirrors{KubernetesRegistry: host} }, want: []string{"written with http://"}},
		{name: "a folder without http://", mirrors: func(host string) Mirrors { return Mirrors{CNI: host + "/cni"} }, want: []string{"HTTP response to HTTPS", "SLIPWAY_MIRROR_CNI"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			u := newUpstream(t, test.parts)
			u.rewrite.Store(strings.NewReplacer(test.rewrite...))
			store, opts := newStore(t), UpstreamOptions{Architectures: []string{"amd64", "arm64"}}
			if test.mirrors != nil {
				opts.Mirrors = test.mirrors(strings.TrimPrefix(u.url, "http://"))
			}
			_, err := FromUpstream(t.Context(), store, "v1.34.3", opts)
			if err == nil || slices.ContainsFunc(test.want, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if labels, err := store.Labels("kubernetes:v1.34.3"); err == nil {
				t.Errorf("stored: %v", labels)
			}
		})
	}
}

func TestUpstreamAddresses(t *testing.T) {
	var m Mirrors
	for _, setting := range m.Settings() {
		t.Setenv(setting.Variable(), "")
	}
	s, err := m.sources(nil)
	check(t, err)
	versions, err := upstreamVersions("v1.37.2")
	check(t, err)
	var got []string
	for _, f := range s.files(versions, "arm64") {
		got = append(got, f.from.url.JoinPath(f.folder, f.name).String()+" "+f.checksums+"\n")
	}
	for _, i := range s.images(versions) {
		ref, err := i.from.reference(i.repository, i.tag)
		check(t, err)
		got = append(got, ref.Context().Scheme()+" "+ref.Name()+"\n")
	}
	slices.Sort(got)
	golden(t, "addresses.txt", strings.Join(got, ""))
}

func TestOutlineCoversEverySupportedVersion(t *testing.T) {
	for minor := kubeadm.OldestMinor; minor <= kubeadm.NewestMinor; minor++ {
		b, err := Outline(fmt.Sprintf("v1.%d.0", minor))
		check(t, err)
		for _, field := range append(b.Versions.fields(), b.Versions.optionalFields()...) {
			if !field.pattern.MatchString(*field.value) {
				t.Errorf("%s has %s %q", b.Name, field.key, *field.value)
			}
		}
	}
}

func TestEtcdCanUpgradeFromTheLastBaseBefore37(t *testing.T) {
	versions, err := upstreamVersions("v1.36.0")
	check(t, err)
	if version.MustParseGeneric(versions.Etcd).LessThan(version.MustParseGeneric("3.6.11")) {
		t.Errorf("1.36 has etcd %s", versions.Etcd)
	}
}

func TestUpstreamVersion(t *testing.T) {
	for name, want := range map[string]string{
		"kubernetes:v1.34.3": "v1.34.3", "docker.io/library/kubernetes:v1.20.0": "v1.20.0",
		"kubernetes": "", "kubernetes:1.34.3": "", "kubernetes:v1.34": "", "example/kubernetes:v1.34.3": "", "": "",
		"kubernetes:v1.35.0-rc.1": "v1.35.0-rc.1", "kubernetes:v1.34.3-custom": "",
	} {
		if got, ok := UpstreamVersion(name); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", name, got, ok)
		}
	}
}
