package base

import (
	"debug/elf"
	"strings"
	"testing"
)

func TestWhichKubeProxyReadsNewRules(t *testing.T) {
	for release, want := range map[string]bool{nftTag: true, "v1.34.12": false, "v1.35.11": false, "v1.35.12": true, "v1.36.8": true, "v1.37.2": false} {
		outline, err := Outline(release)
		check(t, err)
		if got := outline.ProxyReadsNewRules(); got != want {
			t.Errorf("%s: got %t", release, got)
		}
	}
}

func TestOnlyTheOldestKubernetesNeedsConntrack(t *testing.T) {
	p := newParts(t, elf.EM_X86_64)
	delete(p, "bin/conntrack")
	if _, found := build(t, p).File("bin/conntrack"); found {
		t.Error("the base has conntrack")
	}
	p[versionsFile] = []byte(strings.Replace(string(p[versionsFile]), "1.34.3", "1.31.4", 1))
	if _, err := readFolder(p.write(t)); err == nil || !strings.Contains(err.Error(), "missing: bin/conntrack") {
		t.Errorf("got %v", err)
	}
}
