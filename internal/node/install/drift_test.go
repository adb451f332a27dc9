package install

import (
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
)

func TestDriftIsWhatApplyWouldRestore(t *testing.T) {
	inventory := Inventory{Files: []string{
		"/etc/dropped.conf", "/srv/copied/a", "/usr/local/bin/runc", unitDir + "/" + ContainerdUnit, unitDir + "/" + KubeletUnit, unitDir + "/" + haproxyUnit,
	}}
	known := &facts.Facts{
		Files: map[string]facts.File{
			"/usr/local/bin/runc": {SHA256: "new"}, unitDir + "/" + ContainerdUnit: {}, unitDir + "/" + KubeletUnit: {}, unitDir + "/" + haproxyUnit: {},
		},
		Contents: map[string][]byte{checksumsPath: []byte("old  /usr/local/bin/runc\n")},
		// Neither kubelet nor the balancer has a configuration to run with.
		Units: map[string]facts.Unit{KubeletUnit: {Enabled: true}, haproxyUnit: {Enabled: true}},
	}
	want := []string{"/srv/copied/a is missing", "/usr/local/bin/runc has been altered", "containerd.service is disabled", "containerd.service is not running"}
	if got := inventory.Drift(known, []string{"/srv/copied/"}); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
