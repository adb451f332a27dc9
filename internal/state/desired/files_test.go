package desired

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestCopiesGoToTheirScope(t *testing.T) {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"a": 0o600, "sub/run me": 0o700} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), mode); err != nil {
			t.Fatal(err)
		}
	}
	copies, err := ReadCopies([]clusterfile.File{
		{From: dir, To: "/opt/x"},
		{From: filepath.Join(dir, "a"), To: "/opt/x/", Mode: 0o400, Scope: clusterfile.Scope{"master"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for role, want := range map[clusterfile.Role][]string{
		clusterfile.RoleMaster: {"/opt/x/a 400 1", "/opt/x/sub/run me 755 10"},
		clusterfile.RoleNode:   {"/opt/x/a 644 1", "/opt/x/sub/run me 755 10"},
	} {
		var got []string
		for _, file := range (&Cluster{Copies: copies}).CopiesFor(&snapshot.Node{Host: clusterfile.Host{Roles: []clusterfile.Role{role}}}) {
			got = append(got, fmt.Sprintf("%s %o %d", file.Path, file.Mode, file.Size))
		}
		if !slices.Equal(got, want) {
			t.Errorf("a %s gets %q, want %q", role, got, want)
		}
	}

	one := clusterfile.File{From: filepath.Join(dir, "a"), To: "/a"}
	for want, entries := range map[string][]clusterfile.File{
		"absent":         {{From: filepath.Join(dir, "absent"), To: "/a"}},
		"hostAliases":    {{From: one.From, To: "/etc/hosts"}},
		"is written by":  {{From: one.From, To: "/etc/kubernetes/pki/ca.key"}},
		"more than 1000": slices.Repeat([]clusterfile.File{one}, maxCopies+1),
	} {
		if _, err := ReadCopies(entries); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
