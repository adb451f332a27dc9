package phases

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/run"
)

const oneSSHMaster = "hosts: [{roles: [master], ips: [192.0.2.2]}]"

func workshopWithStorage(t *testing.T) workshop {
	store := t.TempDir()
	return workshop{t, store, fakebase.Store(t, store, "bin/local-path-provisioner", "bin/busybox")}
}

func TestAddonsOfANewCluster(t *testing.T) {
	w := workshopWithStorage(t)
	for spec, want := range map[string]string{
		twoNodes:                          "set up local storage",
		"storage: none, " + twoNodes:      "",
		oneSSHMaster:                      "",
		"storage: local, " + oneSSHMaster: "set up local storage",
		"api: {storeAdminConf: true}, " + oneSSHMaster: "store admin.conf in a Secret",
	} {
		state := w.cluster(spec, "")
		left, err := builtin{}.Addons().Left(t.Context(), (*Task)(run.NewTask(state, state.Leader, silent{}, false)))
		if got := strings.Join(left, "; "); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", spec, got, err, want)
		}
	}
}

func TestTheProvisionerToleratesTheMastersTaintsOnly(t *testing.T) {
	w := workshopWithStorage(t)
	state := w.cluster("hosts: [{roles: [master], container: {}, taints: ['own:NoExecute']}, "+
		"{roles: [node], container: {}, taints: ['web:NoSchedule']}, "+workerGroup+"]", "")
	if got := storageSpec(state, w.base).MasterTaints; !slices.Contains(got, "own") || slices.Contains(got, "web") {
		t.Errorf("got %v", got)
	}
}

type storageWarnings struct {
	silent
	count *int
}

func (s storageWarnings) Warn(string) { *s.count++ }

func TestABaseWithoutTheProvisioner(t *testing.T) {
	w := newWorkshop(t)
	for spec, want := range map[string]struct {
		err      string
		warnings int
	}{
		twoNodes:                      {warnings: 1},
		oneSSHMaster:                  {},
		"storage: none, " + twoNodes:  {},
		"storage: local, " + twoNodes: {err: "has no local-path provisioner"},
	} {
		warnings := 0
		state, err := w.check(spec, "")
		if err == nil {
			_, err = storageSetupLeft(t.Context(), run.NewTask(state, nil, storageWarnings{count: &warnings}, false))
		}
		wantError(t, spec, err, want.err)
		if warnings != want.warnings {
			t.Errorf("%s: %d warnings", spec, warnings)
		}
	}
}
