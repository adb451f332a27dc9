package base

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/image"
)

const (
	testLoader   = "/lib64/ld-test.so.2"
	testVersions = "kubernetes: v1.34.3\netcd: v3.6.17\ncoredns: v1.14.7\npause: 3.10\n" +
		"containerd: v2.4.2\nrunc: v1.5.3\ncni: v1.10.0\nhaproxy: 2.6.12-1+deb12u1\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// elfFile makes the headers of a program: static if loader is empty. Its section
// table lies outside the file, which a loader does not mind.
func elfFile(t *testing.T, machine elf.Machine, loader string, needs ...string) []byte {
	t.Helper()
	const headerSize, progSize, dynSize, address = 64, 56, 16, 0x400000
	const stringsAt = headerSize + 3*progSize

	table := loader + "\x00"
	var dynamic []elf.Dyn64
	for _, soname := range needs {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: uint64(len(table))})
		table += soname + "\x00"
	}
	dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_STRTAB), Val: address}, elf.Dyn64{})

	header := elf.Header64{
		Type: uint16(elf.ET_DYN), Machine: uint16(machine), Version: 1, Ehsize: headerSize,
		Phoff: headerSize, Phentsize: progSize, Phnum: 3, Shoff: 1 << 40, Shnum: 1,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	segments := [3]elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Off: stringsAt, Vaddr: address, Filesz: uint64(len(table))},
		{Type: uint32(elf.PT_DYNAMIC), Off: stringsAt + uint64(len(table)), Filesz: uint64(len(dynamic) * dynSize)},
	}
	if loader != "" {
		segments[2] = elf.Prog64{Type: uint32(elf.PT_INTERP), Off: stringsAt, Filesz: uint64(len(loader) + 1)}
	}
	var file bytes.Buffer
	for _, part := range []any{header, segments, []byte(table), dynamic} {
		check(t, binary.Write(&file, binary.LittleEndian, part))
	}
	return file.Bytes()
}

// parts is the content of a folder for FromDir.
type parts map[string][]byte

func newParts(t *testing.T, machine elf.Machine) parts {
	t.Helper()
	p := parts{versionsFile: []byte(testVersions)}
	for _, name := range slices.Concat(nodePrograms(), inDir("bin", systemComponents()), []string{"bin/conntrack"}) {
		p[name] = append(elfFile(t, machine, ""), name...)
	}
	p["bin/kube-apiserver"] = elfFile(t, machine, testLoader, "libc.so.6")
	p["bin/haproxy"] = elfFile(t, machine, testLoader, "libssl.so.3")
	p["bin/nft"] = elfFile(t, machine, testLoader, "libnftables.so.1")
	p["lib/ld-test.so.2"] = elfFile(t, machine, "")
	p["lib/libc.so.6"] = elfFile(t, machine, "")
	p["lib/libssl.so.3"] = elfFile(t, machine, "", "libc.so.6")
	p["lib/libnftables.so.1"] = elfFile(t, machine, "", "libmnl.so.0", "libc.so.6")
	p["lib/libmnl.so.0"] = elfFile(t, machine, "", "libnftables.so.1")
	p["lib/libunused.so"] = []byte("a linker script")
	return p
}

// withOptional adds all that a base can do without.
func (p parts) withOptional(t *testing.T, machine elf.Machine) parts {
	t.Helper()
	p[versionsFile] = []byte(testVersions + "helm: v3.19.0\nregistry: v3.1.3\nlocal-path-provisioner: v0.0.37\nbusybox: 1.35.0\nkube-network-policies: v0.8.0\n")
	for _, name := range append(inDir("bin", append(storageComponents(), NetworkPolicies, IPTables, OpenSSL)), HelmProgram, RegistryProgram) {
		p[name] = append(elfFile(t, machine, ""), name...)
	}
	for _, name := range inDir("lib", ipTablesExtensions()) {
		p[name] = append(elfFile(t, machine, ""), name...)
	}
	return p
}

func (p parts) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range p {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, data, 0o600))
	}
	return dir
}

func newStore(t *testing.T) *image.Store {
	t.Helper()
	store, err := image.Open(t.TempDir())
	check(t, err)
	return store
}

func build(t *testing.T, p parts) *Base {
	t.Helper()
	store := newStore(t)
	summary, err := FromDir(t.Context(), store, p.write(t), Options{})
	check(t, err)
	payload, err := store.Payload(t.Context(), summary.Name, summary.Architectures()[0], nil)
	check(t, err)
	t.Cleanup(func() { payload.Close() })
	b, err := Read(payload)
	check(t, err)
	return b
}

func read(t *testing.T, b *Base, path string) []byte {
	t.Helper()
	file, ok := b.File(path)
	if !ok {
		t.Fatalf("no file %s", path)
	}
	r, err := file.Open()
	check(t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	check(t, err)
	return data
}

// untarred returns a folder with the files of an archive.
func untarred(t *testing.T, data []byte) string {
	t.Helper()
	files := parts{}
	for r := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files.write(t)
		}
		check(t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name], err = io.ReadAll(r)
			check(t, err)
		}
	}
}
