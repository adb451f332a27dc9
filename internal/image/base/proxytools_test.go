package base

import (
	"archive/tar"
	"debug/elf"
	"slices"
	"strings"
	"testing"
)

func (p parts) withIPTablesMode(t *testing.T) parts {
	t.Helper()
	p["bin/"+IPTables] = elfFile(t, elf.EM_X86_64, testLoader, "libc.so.6")
	for _, name := range inDir(extensionsDir, proxyExtensions()) {
		p[name] = elfFile(t, elf.EM_X86_64, "", "libm.so.6")
	}
	p["lib/libm.so.6"] = elfFile(t, elf.EM_X86_64, "")
	return p
}

func TestAFoldersProgramsDecideTheProxyModes(t *testing.T) {
	p := newParts(t, elf.EM_X86_64).withIPTablesMode(t)
	if got := build(t, p).ProxyModes; !slices.Equal(got, []string{"nftables", "iptables"}) {
		t.Errorf("without ipset: %v", got)
	}

	p["bin/ipset"] = elfFile(t, elf.EM_X86_64, testLoader, "libc.so.6")
	if _, err := readFolder(p.write(t)); err == nil || !strings.Contains(err.Error(), "bin/modprobe") {
		t.Errorf("without modprobe: %v", err)
	}

	p["bin/modprobe"] = p["bin/ipset"]
	b := build(t, p)
	if !slices.Equal(b.ProxyModes, []string{"nftables", "iptables", "ipvs"}) {
		t.Errorf("with ipset: %v", b.ProxyModes)
	}
	for _, name := range []string{"bin/ipset", "bin/modprobe", "bin/" + IPTables} {
		if _, found := b.File(name); found {
			t.Errorf("nodes get %s, without its libraries", name)
		}
	}

	var inImage []string
	eachMember(t, read(t, b, "images/kube-proxy.tar"), func(header *tar.Header, blob []byte) {
		if strings.HasPrefix(header.Name, "blobs/") && len(blob) > 0 && blob[0] != '{' {
			eachMember(t, blob, func(header *tar.Header, _ []byte) { inImage = append(inImage, header.Name) })
		}
	})
	for _, want := range []string{
		"usr/local/bin/ip6tables-restore", "usr/local/bin/ipset", "usr/local/bin/modprobe",
		"usr/lib/x86_64-linux-gnu/xtables/libxt_comment.so", "usr/lib/libm.so.6",
	} {
		if !slices.Contains(inImage, want) {
			t.Errorf("kube-proxy's image lacks %s", want)
		}
	}
}

func TestAnIncompleteIPTablesModeIsRefused(t *testing.T) {
	for _, name := range []string{"bin/" + IPTables, "lib/xtables/libxt_comment.so", "lib/libm.so.6"} {
		p := newParts(t, elf.EM_X86_64).withIPTablesMode(t)
		delete(p, name)
		if _, err := readFolder(p.write(t)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}
