// Package fakebase makes, for tests, base images whose programs are only ELF headers.
package fakebase

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
)

// Name is what the store calls the image.
const Name = "kubernetes:v1.34.3"

const versions = "kubernetes: v1.34.3\netcd: v3.6.17\ncoredns: v1.14.7\npause: 3.10\ncontainerd: v2.4.2\nrunc: v1.5.3\ncni: v1.10.0\nhaproxy: 2.6.12\n" +
	"helm: v3.19.0\nregistry: v3.1.3\nlocal-path-provisioner: v0.0.37\nbusybox: 1.35.0\nkeepalived: 2.2.7\nkube-network-policies: v0.8.0\n"

const programs = `bin/kubeadm bin/kubelet bin/kubectl bin/containerd bin/containerd-shim-runc-v2 bin/ctr bin/runc
	bin/haproxy bin/nft bin/conntrack bin/pause bin/kube-proxy bin/coredns bin/etcd bin/kube-apiserver
	bin/kube-controller-manager bin/kube-scheduler cni/ptp cni/host-local cni/loopback cni/portmap`

// Enforcer lists the extra files with which a base enforces NetworkPolicy.
func Enforcer() []string {
	return strings.Fields("bin/kube-network-policies bin/xtables-nft-multi bin/policy-openssl lib/libxt_standard.so lib/libxt_mark.so lib/libxt_NFQUEUE.so")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Folder returns the parts of an amd64 base. Its kubelet counts as a large file. It has only the
// programs that every base must have, and the extra ones, such as base.RegistryProgram.
func Folder(t testing.TB, extra ...string) string {
	t.Helper()
	return FolderFor(t, elf.EM_X86_64, extra...)
}

// FolderFor returns the parts of a base for any processor.
func FolderFor(t testing.TB, machine elf.Machine, extra ...string) string {
	t.Helper()
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Ehsize: 64, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var program bytes.Buffer
	check(t, binary.Write(&program, binary.LittleEndian, header))
	check(t, binary.Write(&program, binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_LOAD)}))

	files := map[string]string{"versions.yaml": versions, "statics/audit-policy.yml": "kind: Policy\n"}
	for _, name := range append(strings.Fields(programs), extra...) {
		files[name] = program.String() + name
	}
	files["bin/kubelet"] += strings.Repeat("k", 300<<10)
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// Store puts the image into the store in dir, and returns it opened.
func Store(t testing.TB, dir string, extra ...string) *base.Base {
	t.Helper()
	store, err := image.Open(dir)
	check(t, err)
	_, err = base.FromDir(t.Context(), store, Folder(t, extra...), base.Options{})
	check(t, err)
	payload, err := store.Payload(t.Context(), Name, "amd64", nil)
	check(t, err)
	t.Cleanup(func() { check(t, payload.Close()) })
	opened, err := base.Read(payload)
	check(t, err)
	return opened
}
