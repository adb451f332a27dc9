package base

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/slipway/slipway/internal/image"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Error(diff)
	}
}

func eachMember(t *testing.T, archive []byte, visit func(header *tar.Header, data []byte)) {
	t.Helper()
	r := tar.NewReader(bytes.NewReader(archive))
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		data, err := io.ReadAll(r)
		check(t, err)
		visit(header, data)
	}
}

func TestPayload(t *testing.T) {
	p := newParts(t, elf.EM_X86_64).withOptional(t, elf.EM_X86_64)
	p["bin/extra"] = []byte("a script")
	p["etc/kubeadm.yml"] = []byte("kind: ClusterConfiguration\n")
	p["statics/pki/extra.pem"] = []byte("a key")
	p["statics/.DS_Store"] = nil
	b := build(t, p)

	var got strings.Builder
	for _, file := range b.Files {
		fmt.Fprintf(&got, "%o %s\n", file.Mode, file.Path)
	}
	fmt.Fprintf(&got, "\n%s %+v %s %v\n\n%s", b.Name, b.Versions, b.Repository, b.ProxyModes, read(t, b, "bin/haproxy"))
	golden(t, "payload.txt", got.String())

	for path, source := range map[string]string{
		"bin/kubelet": "bin/kubelet", "bin/conntrack": "bin/conntrack", "tools/nft": "bin/nft",
		"tools/lib/libssl.so.3": "lib/libssl.so.3", "etc/kubeadm.yml": "etc/kubeadm.yml",
	} {
		if !bytes.Equal(read(t, b, path), p[source]) {
			t.Errorf("%s differs from %s", path, source)
		}
	}
}

func TestSystemImages(t *testing.T) {
	p := newParts(t, elf.EM_AARCH64).withOptional(t, elf.EM_AARCH64)
	b := build(t, p)
	var got strings.Builder
	seen := map[v1.Hash]bool{}
	for _, system := range b.SystemImages {
		dir := parts{}
		eachMember(t, read(t, b, system.File.Path), func(header *tar.Header, data []byte) {
			if header.Typeflag == tar.TypeReg {
				dir[header.Name] = data
			}
		})
		index, err := layout.ImageIndexFromPath(dir.write(t))
		check(t, err)
		entries, err := index.IndexManifest()
		check(t, err)
		entry := entries.Manifests[0]
		img, err := index.Image(entry.Digest)
		check(t, err)
		manifest, err := img.Manifest()
		check(t, err)
		config, err := img.ConfigFile()
		check(t, err)
		if system.Digest != entry.Digest.String() || system.ConfigDigest != manifest.Config.Digest.String() ||
			system.Ref != entry.Annotations["io.containerd.image.name"] {
			t.Errorf("%+v does not describe %+v", system, entry)
		}
		for name, data := range dir {
			digest, _, err := v1.SHA256(bytes.NewReader(data))
			check(t, err)
			if hex, ok := strings.CutPrefix(name, "blobs/sha256/"); ok && hex != digest.Hex {
				t.Errorf("%s holds %s", name, digest)
			}
		}

		fmt.Fprintf(&got, "%s tag=%s masterOnly=%v %s user=%q %v %v\n", system.Ref, system.Tag, system.MasterOnly,
			config.Platform(), config.Config.User, config.Config.Entrypoint, config.Config.Env)
		for i, layer := range manifest.Layers {
			fmt.Fprintf(&got, "  %s shared=%v\n", layer.MediaType, seen[layer.Digest])
			if config.RootFS.DiffIDs[i] != layer.Digest {
				t.Errorf("%s: layer %d has the wrong diff ID", system.Ref, i)
			}
			if seen[layer.Digest] {
				continue
			}
			seen[layer.Digest] = true
			eachMember(t, dir["blobs/sha256/"+layer.Digest.Hex], func(header *tar.Header, data []byte) {
				fmt.Fprintf(&got, "    %o %s\n", header.Mode, strings.TrimSpace(header.Name+" "+header.Linkname))
				if name, _ := strings.CutPrefix(header.Name, "usr/local/"); name != header.Name && !bytes.Equal(data, p[name]) {
					t.Errorf("%s differs from %s", header.Name, name)
				}
			})
		}
	}
	golden(t, "system-images.txt", got.String())
}

func TestOptionalPartsCountOnlyIfTheirProgramsAreThere(t *testing.T) {
	p := newParts(t, elf.EM_X86_64).withOptional(t, elf.EM_X86_64)
	p[versionsFile] = bytes.Replace(p[versionsFile], []byte("registry: v3.1.3\n"), nil, 1)
	delete(p, HelmProgram)
	delete(p, "bin/local-path-provisioner")
	b := build(t, p)
	if v := b.Versions; v.Helm != "" || v.Registry != "" || v.LocalPathProvisioner != "" || b.HasStorage() {
		t.Errorf("got %s", describe(b))
	}
	for _, path := range []string{RegistryProgram, "bin/busybox"} {
		if !bytes.Equal(read(t, b, path), p[path]) {
			t.Errorf("%s was not carried along", path)
		}
	}
}

func TestSameFilesGiveTheSameDigest(t *testing.T) {
	p := newParts(t, elf.EM_X86_64)
	want, err := FromDir(t.Context(), newStore(t), p.write(t), Options{})
	check(t, err)

	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(testVersions) {
		utf16 = append(utf16, c, 0)
	}
	for name, versions := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(testVersions, "\n", "\r\n"),
		"UTF-16":       string(utf16),
		"markers":      "---\n# parts\n" + testVersions + "---\n",
		"quoted":       strings.Replace(testVersions, "3.10", `"3.10"`, 1),
		"no v":         strings.Replace(testVersions, "v1.34.3", "1.34.3", 1),
	} {
		t.Run(name, func(t *testing.T) {
			p[versionsFile] = []byte(versions)
			dir := p.write(t)
			check(t, os.Chmod(filepath.Join(dir, "bin/kubelet"), 0o777))
			check(t, os.Chtimes(filepath.Join(dir, "bin/etcd"), time.Time{}, time.Unix(1e9, 0)))
			check(t, os.Rename(filepath.Join(dir, "lib/libssl.so.3"), filepath.Join(dir, "lib/libssl.so.3.0")))
			check(t, os.Symlink("libssl.so.3.0", filepath.Join(dir, "lib/libssl.so.3")))
			got, err := FromDir(t.Context(), newStore(t), dir, Options{})
			check(t, err)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSecondArchitectureIsAdded(t *testing.T) {
	store := newStore(t)
	left := map[string]int64{}
	opts := Options{Name: "example/base", Progress: func(step string, done, total int64) { left[step] = total - done }}
	_, err := FromDir(t.Context(), store, newParts(t, elf.EM_AARCH64).write(t), opts)
	check(t, err)
	got, err := FromDir(t.Context(), store, newParts(t, elf.EM_X86_64).write(t), opts)
	check(t, err)
	if got.Name != "example/base:latest" || got.Type != image.TypeBase || !slices.Equal(got.Platforms, []string{"linux/amd64", "linux/arm64"}) {
		t.Errorf("got %+v", got)
	}
	if diff := cmp.Diff(map[string]int64{"Assembling system images": 0, "Compressing layers": 0}, left); diff != "" {
		t.Errorf("progress did not end: %s", diff)
	}
}

func TestLargeFilesGetTheirOwnLayers(t *testing.T) {
	large, small := member{content: bytesContent(make([]byte, largeFile))}, textFile("small")
	var got []string
	for _, source := range splitLayers(archive{"bin/a": large, "bin/b": small, "bin/c": small, "bin/d": large, "cni/e": small}) {
		var layer bytes.Buffer
		check(t, source.WriteTar(&layer))
		var names []string
		eachMember(t, layer.Bytes(), func(header *tar.Header, _ []byte) { names = append(names, header.Name) })
		got = append(got, strings.Join(names, " "))
	}
	if diff := cmp.Diff([]string{"bin/ bin/b bin/c", "bin/ bin/a", "bin/ bin/d", "cni/ cni/e"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFileThatChangesIsRefused(t *testing.T) {
	dir := newParts(t, elf.EM_X86_64).write(t)
	_, err := FromDir(t.Context(), newStore(t), dir, Options{Progress: func(_ string, done, _ int64) {
		if done == 0 {
			check(t, os.Truncate(filepath.Join(dir, "bin/etcd"), 10))
		}
	}})
	if err == nil || !strings.Contains(err.Error(), "etcd changed while it was being read") {
		t.Errorf("got %v", err)
	}
}

func TestBadFolders(t *testing.T) {
	versions := func(old, replacement string) parts {
		return parts{versionsFile: []byte(strings.Replace(testVersions, old, replacement, 1))}
	}
	for name, test := range map[string]struct {
		changes parts // nil content removes a file
		want    []string
	}{
		"all that is missing": {
			parts{versionsFile: nil, "bin/etcd": nil, "bin/runc": nil, "cni/ptp": nil, "lib/libmnl.so.0": nil, "lib/ld-test.so.2": nil},
			[]string{
				"versions.yaml is missing",
				"missing: bin/etcd, bin/runc, cni/ptp",
				"lib/ld-test.so.2 is missing; it is needed by bin/haproxy, bin/kube-apiserver, bin/nft",
				"lib/libmnl.so.0 is missing; it is needed by lib/libnftables.so.1",
			},
		},
		"mixed architectures": {
			parts{"bin/runc": elfFile(t, elf.EM_AARCH64, ""), "lib/libc.so.6": elfFile(t, elf.EM_AARCH64, "")},
			[]string{"built for arm64, while the rest is for amd64: bin/runc, lib/libc.so.6"},
		},
		"not programs": {
			parts{"bin/ctr": {}, "bin/etcd": elfFile(t, elf.EM_RISCV, ""), "bin/kubectl": []byte("<html>"), "bin/runc": elfFile(t, elf.EM_X86_64, "")[:130]},
			[]string{
				"bin/ctr: not a Linux program or library (it has no ELF header)",
				"bin/etcd: built for RISCV; only amd64 and arm64 are supported",
				"bin/kubectl: not a Linux program or library (it has no ELF header)",
				"bin/runc: cut short or damaged",
			},
		},
		"a page for Helm": {parts{HelmProgram: []byte("<html>")}, []string{"bin/helm: not a Linux program or library (it has no ELF header)"}},
		"a provisioner without versions": {
			parts{"bin/local-path-provisioner": elfFile(t, elf.EM_X86_64, "")},
			[]string{"versions.yaml has no version for local-path-provisioner, busybox"},
		},
		"a provisioner alone": {
			parts{"bin/local-path-provisioner": elfFile(t, elf.EM_X86_64, ""), versionsFile: []byte(testVersions + "local-path-provisioner: 1\nbusybox: 1\n")},
			[]string{"missing: bin/busybox"},
		},
		"an enforcer alone": {
			parts{"bin/kube-network-policies": elfFile(t, elf.EM_X86_64, ""), versionsFile: []byte(testVersions + "kube-network-policies: 1\n")},
			[]string{"missing: lib/libxt_standard.so, lib/libxt_mark.so, lib/libxt_NFQUEUE.so, bin/xtables-nft-multi, bin/policy-openssl"},
		},
		"odd loader": {
			parts{"bin/nft": elfFile(t, elf.EM_X86_64, "/../ld'.so")},
			[]string{`bin/nft: its loader "/../ld'.so" is not a plain absolute path`},
		},
		"misnamed files": {
			parts{"etc/kubeadm.yaml": {}, "statics/.wh.a": {}},
			[]string{
				`"statics/.wh.a" cannot be a name in an image: rename it`,
				"etc/kubeadm.yaml would not be used: the only file under etc/ is etc/kubeadm.yml",
			},
		},
		"too old":       {versions("v1.34.3", "v1.30.9"), []string{"versions.yaml:1: version v1.30.9 of Kubernetes is not supported: use 1.31 to 1.37"}},
		"too new":       {versions("v1.34.3", "v1.38.0"), []string{"versions.yaml:1: version v1.38.0 of Kubernetes is not supported: use 1.31 to 1.37"}},
		"short version": {versions("v1.34.3", "v1.34"), []string{`versions.yaml:1: "v1.34" is not a full Kubernetes version, such as v1.34.3`}},
		"not a tag":     {versions("v3.6.17", "3+a"), []string{`versions.yaml:2: "3+a" cannot be the version of etcd: use letters, digits, dots and dashes`}},
		"no value":      {versions("v3.6.17", "null"), []string{"versions.yaml:2: etcd needs a version, such as v1.2.3"}},
		"key twice":     {versions("runc", "etcd"), []string{"versions.yaml:6: etcd is given twice", "versions.yaml has no version for runc"}},
		"unknown key": {versions("runc", "crun"), []string{
			`versions.yaml:6: unknown key "crun"; the keys are kubernetes, etcd, coredns, pause, containerd, runc, cni, haproxy, helm, registry, keepalived, local-path-provisioner, busybox, kube-network-policies`,
			"versions.yaml has no version for runc",
		}},
		"two documents": {versions("runc", "---\nrunc"), []string{`versions.yaml: expected one document of lines such as "kubernetes: v1.34.3"`}},
		"huge":          {parts{versionsFile: make([]byte, maxVersionsSize+1)}, []string{"versions.yaml: larger than 64 KiB"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newParts(t, elf.EM_X86_64)
			for path, data := range test.changes {
				if p[path] = data; data == nil {
					delete(p, path)
				}
			}
			storeDir := t.TempDir()
			store, err := image.Open(storeDir)
			check(t, err)
			_, err = FromDir(t.Context(), store, p.write(t), Options{})
			folderErr, ok := errors.AsType[*FolderError](err)
			if !ok {
				t.Fatalf("got %v", err)
			}
			if diff := cmp.Diff(test.want, folderErr.Problems); diff != "" {
				t.Error(diff)
			}
			if written, err := os.ReadDir(storeDir); err != nil || len(written) > 0 {
				t.Errorf("the store holds %v, %v", written, err)
			}
		})
	}
}
