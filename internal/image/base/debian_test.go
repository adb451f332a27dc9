package base

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

func debianPackage(t *testing.T, path string, content []byte) []byte {
	t.Helper()
	var data, deb bytes.Buffer
	packer, err := xz.NewWriter(&data)
	check(t, err)
	files := tar.NewWriter(packer)
	check(t, files.WriteHeader(&tar.Header{Name: "./" + path, Mode: 0o755, Size: int64(len(content))}))
	_, err = files.Write(content)
	check(t, err)
	check(t, files.Close())
	check(t, packer.Close())
	// The first member has an odd size, and so is padded.
	fmt.Fprintf(&deb, "!<arch>\n%-48s%-10d`\nodd\n%-48s%-10d`\n%s", "control.tar.xz", 3, "data.tar.xz", data.Len(), &data)
	return deb.Bytes()
}

// serveDebian pins packages for amd64, and returns the address of an archive that has them as tamper leaves them.
func serveDebian(t *testing.T, tamper func([]byte)) string {
	t.Helper()
	pinned := keepalivedPackages
	t.Cleanup(func() { keepalivedPackages = pinned })
	keepalivedPackages = ""
	routes := http.NewServeMux()
	for path, content := range map[string][]byte{
		"usr/sbin/keepalived":                 elfFile(t, elf.EM_X86_64, testLoader, "libnl.so.3"),
		"usr/lib/x86_64-linux-gnu/libnl.so.3": elfFile(t, elf.EM_X86_64, ""),
		strings.TrimPrefix(testLoader, "/"):   elfFile(t, elf.EM_X86_64, ""),
	} {
		deb := debianPackage(t, path, content)
		keepalivedPackages += fmt.Sprintf("amd64 %x %d pool/%s+b1.deb\n", sha256.Sum256(deb), len(deb), path)
		tamper(deb)
		routes.HandleFunc("/pool/"+path+"+b1.deb", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(deb) })
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

func TestKeepalivedComesFromDebiansPackages(t *testing.T) {
	newUpstream(t, nil)
	t.Setenv("SLIPWAY_MIRROR_DEBIAN", serveDebian(t, func([]byte) {}))
	store := newStore(t)
	fromUpstream(t, store, "amd64")
	b := stored(t, store, "amd64")
	var got []string
	for _, file := range b.Keepalived() {
		got = append(got, file.Path)
	}
	if want := "[bin/keepalived tools/keepalived tools/lib/keepalived/ld-test.so.2 tools/lib/keepalived/libnl.so.3]"; fmt.Sprint(got) != want || b.Versions.Keepalived != keepalivedVersion {
		t.Errorf("keepalived %q has the files %v", b.Versions.Keepalived, got)
	}
}

func TestAnAlteredPackageIsRefused(t *testing.T) {
	newUpstream(t, nil)
	t.Setenv("SLIPWAY_MIRROR_DEBIAN", serveDebian(t, func(deb []byte) { deb[len(deb)-1]++ }))
	_, err := FromUpstream(t.Context(), newStore(t), "v1.34.3", UpstreamOptions{Architectures: []string{"amd64"}})
	if err == nil || !strings.Contains(err.Error(), "checksum") || !strings.Contains(err.Error(), "SLIPWAY_MIRROR_DEBIAN") {
		t.Errorf("got %v", err)
	}
}

func TestBothArchitecturesHaveKeepalivedPinned(t *testing.T) {
	s, err := (&Mirrors{Debian: "https://mirror.example/debian"}).sources(nil)
	check(t, err)
	for _, arch := range []string{"amd64", "arm64"} {
		files, err := s.packages(Versions{Keepalived: keepalivedVersion}, arch)
		check(t, err)
		if names := fmt.Sprint(files); !strings.Contains(names, "/keepalived_"+keepalivedVersion+"-") || strings.Count(keepalivedPackages, "_"+arch+".deb\n") != len(files) {
			t.Errorf("%s has %s", arch, names)
		}
	}
}

func TestAFoldersKeepalivedCountsOnlyWithItsVersion(t *testing.T) {
	p := newParts(t, elf.EM_X86_64)
	p[KeepalivedProgram] = elfFile(t, elf.EM_X86_64, testLoader, "libssl.so.3")
	if b := build(t, p); b.HasKeepalived() || len(b.Keepalived()) > 0 {
		t.Errorf("a file of the user's own is taken for %v", b.Keepalived())
	}
	p[versionsFile] = append(p[versionsFile], "keepalived: 2.3.4\n"...)
	if b := build(t, p); !b.HasKeepalived() || !bytes.Contains(read(t, b, KeepalivedProgram), []byte("--library-path '/opt/slipway/tools/lib/keepalived'")) {
		t.Errorf("the base has %v", b.Keepalived())
	}
}
