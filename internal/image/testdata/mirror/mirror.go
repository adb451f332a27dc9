// Package mirror lays out folders of parts as upstream publishes Kubernetes v1.34.3 and what
// goes with it. It spells every name itself, so that it checks the product's.
package mirror

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
)

// Parts holds, by architecture, a folder as for `image base --from`. The files in
// its haproxy-lib/, if any, replace those of lib/ in HAProxy's image.
type Parts map[string]string

// Env points every source at the URLs of a server of Files and of a registry after Push.
func Env(files, registry string) []string {
	return []string{
		"SLIPWAY_MIRROR_KUBERNETES=" + files + "/release",
		"SLIPWAY_MIRROR_CONTAINERD=" + files + "/containerd",
		"SLIPWAY_MIRROR_RUNC=" + files + "/runc",
		"SLIPWAY_MIRROR_CNI=" + files + "/cni",
		"SLIPWAY_MIRROR_HELM=" + files + "/helm",
		"SLIPWAY_MIRROR_DISTRIBUTION=" + files + "/distribution",
		"SLIPWAY_MIRROR_KUBERNETES_REGISTRY=" + registry,
		"SLIPWAY_MIRROR_DOCKER_HUB=" + registry + "/hub",
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Files returns a folder of release files and their checksums.
func (p Parts) Files(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	at := func(path string) string {
		path = filepath.Join(root, path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		return path
	}
	write := func(path, text string) { must(t, os.WriteFile(path, []byte(text), 0o644)) }
	line := func(path string) string { return checksum(t, path) + "  " + filepath.Base(path) + "\n" }

	var runcSums string
	for arch, dir := range p {
		for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
			path := at("release/v1.34.3/bin/linux/" + arch + "/" + program)
			must(t, os.Symlink(dir+"/bin/"+program, path))
			write(path+".sha256", checksum(t, path))
		}

		path := at("containerd/v2.4.2/containerd-static-2.4.2-linux-" + arch + ".tar.gz")
		containerd := members{"bin/": {}, "bin/containerd-stress": {text: "not for nodes"}}
		for _, program := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
			containerd["bin/"+program] = member{file: dir + "/bin/" + program}
		}
		containerd.write(t, path)
		write(path+".sha256sum", line(path))

		path = at("cni/v1.10.0/cni-plugins-linux-" + arch + "-v1.10.0.tgz")
		members{"./": {}, "./LICENSE": {text: "terms"}, "./README.md": {text: "words"}}.with(t, "./", dir+"/cni").write(t, path)
		write(path+".sha256", line(path))

		path = at("helm/helm-v3.22.2-linux-" + arch + ".tar.gz")
		folder := "linux-" + arch + "/"
		members{folder: {}, folder + "LICENSE": {text: "terms"}, folder + "helm": {file: dir + "/bin/helm"}}.write(t, path)
		write(path+".sha256", checksum(t, path)+"\n")

		path = at("distribution/v3.1.3/registry_3.1.3_linux_" + arch + ".tar.gz")
		members{"LICENSE": {text: "terms"}, "registry": {file: dir + "/bin/registry"}}.write(t, path)
		write(path+".sha256", checksum(t, path)+"\n")

		path = at("runc/v1.5.3/runc." + arch)
		must(t, os.Symlink(dir+"/bin/runc", path))
		runcSums += line(path)
	}
	write(at("runc/v1.5.3/runc.sha256sum"), "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"+runcSums+
		"-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n")
	return root
}

func checksum(t *testing.T, path string) string {
	file, err := os.Open(path)
	must(t, err)
	hasher := sha256.New()
	_, err = io.Copy(hasher, file)
	must(t, errors.Join(err, file.Close()))
	return fmt.Sprintf("%x", hasher.Sum(nil))
}

// Push puts the images, each a list of platforms, in the plain HTTP registry at host.
func (p Parts) Push(t *testing.T, host string) {
	t.Helper()
	lists := map[string]v1.ImageIndex{}
	for _, arch := range slices.Sorted(maps.Keys(p)) {
		dir := p[arch]
		system := debianLike(t, arch, dir+"/lib")
		tools, openssl := proxyTools(t, arch, dir), members{"usr/bin/openssl": {file: dir + "/bin/policy-openssl"}}.layer(t)
		for ref, image := range map[string]struct {
			program string
			below   []v1.Layer
		}{
			"pause:3.10.1":                    {"pause", nil},
			"coredns/coredns:v1.12.1":         {"coredns", []v1.Layer{system}},
			"etcd:3.6.5-0":                    {"usr/local/bin/etcd", []v1.Layer{system}},
			"kube-apiserver:v1.34.3":          {"usr/local/bin/kube-apiserver", []v1.Layer{system}},
			"kube-controller-manager:v1.34.3": {"usr/local/bin/kube-controller-manager", []v1.Layer{system}},
			"kube-scheduler:v1.34.3":          {"usr/local/bin/kube-scheduler", []v1.Layer{system}},
			"kube-proxy:v1.34.3":              {"usr/local/bin/kube-proxy", []v1.Layer{system, tools}},
			"kube-proxy:v1.37.3":              {"usr/local/bin/kube-proxy", []v1.Layer{system, tools}},
			"hub/library/haproxy:3.2.25":      {"usr/local/sbin/haproxy", []v1.Layer{system, debianLike(t, arch, dir+"/haproxy-lib"), openssl}},

			"networking/kube-network-policies:v0.8.0":    {"bin/kube-network-policies", []v1.Layer{members{"bin/netpol": {link: "kube-network-policies"}}.layer(t)}},
			"hub/rancher/local-path-provisioner:v0.0.37": {"usr/bin/local-path-provisioner", nil},
			"hub/library/busybox:1.37.0":                 {"bin/busybox", []v1.Layer{members{"bin/sh": {link: "busybox"}}.layer(t)}},
		} {
			made, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
				OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
				Config: v1.Config{Entrypoint: []string{"/" + image.program}, Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/bin"}},
			})
			must(t, err)
			top := members{image.program: {file: dir + "/bin/" + filepath.Base(image.program)}}.layer(t)
			made, err = mutate.AppendLayers(made, append(image.below, top)...)
			must(t, err)
			if lists[ref] == nil {
				lists[ref] = mutate.IndexMediaType(empty.Index, types.DockerManifestList)
			}
			platform := &v1.Platform{OS: "linux", Architecture: arch, Variant: map[string]string{"arm64": "v8"}[arch]}
			lists[ref] = mutate.AppendManifests(lists[ref], mutate.IndexAddendum{Add: made, Descriptor: v1.Descriptor{Platform: platform}})
		}
	}
	for ref, list := range lists {
		target, err := name.ParseReference(host+"/"+ref, name.Insecure)
		must(t, err)
		must(t, remote.WriteIndex(target, list, remote.WithContext(t.Context())))
	}
}

func tripletOf(arch string) string {
	return map[string]string{"amd64": "x86_64-linux-gnu/", "arm64": "aarch64-linux-gnu/"}[arch]
}

func proxyTools(t *testing.T, arch, dir string) v1.Layer {
	tools := members{"usr/sbin/nft": {file: dir + "/bin/nft"}, "usr/sbin/xtables-nft-multi": {file: dir + "/bin/xtables-nft-multi"}}
	for _, name := range []string{"libxt_standard.so", "libxt_mark.so", "libxt_NFQUEUE.so"} {
		tools["usr/lib/"+tripletOf(arch)+"xtables/"+name] = member{file: dir + "/lib/" + name}
	}
	return tools.layer(t)
}

// debianLike reaches each library through links, as Debian does.
func debianLike(t *testing.T, arch, libraries string) v1.Layer {
	triplet := tripletOf(arch)
	root := members{"lib": {link: "usr/lib"}, "lib64": {link: "usr/lib64"}, "tmp/": {}, "etc/protocols": {text: "tcp 6 TCP\nudp 17 UDP\n"}}
	for soname, library := range (members{}).with(t, "", libraries) {
		root["usr/lib/"+triplet+soname+".0"] = library
		root["usr/lib/"+triplet+soname] = member{link: soname + ".0"}
		if strings.HasPrefix(soname, "ld-") {
			root["usr/lib64/"+soname] = member{link: "/lib/" + triplet + soname}
			root["usr/lib/"+soname] = member{link: triplet + soname}
		}
	}
	return root.layer(t)
}

// member is a copy of a file, a text, a link or, with none of these, a folder.
type member struct{ file, text, link string }

type members map[string]member

func (m members) with(t *testing.T, prefix, dir string) members {
	files, err := filepath.Glob(dir + "/*")
	must(t, err)
	for _, file := range files {
		m[prefix+filepath.Base(file)] = member{file: file}
	}
	return m
}

func (m members) layer(t *testing.T) v1.Layer {
	path := filepath.Join(t.TempDir(), "layer.tar.gz")
	m.write(t, path)
	layer, err := tarball.LayerFromFile(path)
	must(t, err)
	return layer
}

func (m members) write(t *testing.T, path string) {
	file, err := os.Create(path)
	must(t, err)
	compressor, err := gzip.NewWriterLevel(file, gzip.BestSpeed)
	must(t, err)
	out := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(m)) {
		content := []byte(m[name].text)
		if m[name].file != "" {
			content, err = os.ReadFile(m[name].file)
			must(t, err)
		}
		// The writer tells a folder by the slash that ends its name.
		header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(content)), Linkname: m[name].link}
		if header.Linkname != "" {
			header.Typeflag = tar.TypeSymlink
		}
		must(t, out.WriteHeader(header))
		_, err = out.Write(content)
		must(t, err)
	}
	must(t, errors.Join(out.Close(), compressor.Close(), file.Close()))
}
