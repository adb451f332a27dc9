package builtin

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

const oneSSHMaster = "hosts: [{roles: [master], ips: [192.0.2.2]}]"

func TestAddonsOfANewCluster(t *testing.T) {
	w := fake.New(t, "bin/local-path-provisioner", "bin/busybox")
	for spec, want := range map[string]string{
		fake.TwoNodes:                                  "set up local storage",
		"storage: none, " + fake.TwoNodes:              "",
		oneSSHMaster:                                   "set up local storage",
		"storage: none, " + oneSSHMaster:               "",
		"api: {storeAdminConf: true}, " + oneSSHMaster: "set up local storage; store admin.conf in a Secret",
	} {
		r := w.Bare(spec, "").Run()
		left, err := run.Look(Steps).Left(t.Context(), r.Task(r.Leader))
		if got := strings.Join(left, "; "); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", spec, got, err, want)
		}
	}
}

func TestTheProvisionerToleratesTheMastersTaintsOnly(t *testing.T) {
	w := fake.New(t, "bin/local-path-provisioner", "bin/busybox")
	state := w.Bare("hosts: [{roles: [master], container: {}, taints: ['own:NoExecute']}, "+
		"{roles: [node], container: {}, taints: ['web:NoSchedule']}, "+fake.Worker+"]", "")
	if got := storageSpec(state.Wanted).MasterTaints; !slices.Contains(got, "own") || slices.Contains(got, "web") {
		t.Errorf("got %v", got)
	}
}

func TestABaseWithoutTheProvisioner(t *testing.T) {
	w := fake.New(t)
	for spec, warnings := range map[string]int{fake.TwoNodes: 1, oneSSHMaster: 1, "storage: none, " + fake.TwoNodes: 0} {
		r := w.Bare(spec, "").Run()
		if left, err := storageSetupLeft(t.Context(), r.Task(nil)); left || err != nil || len(r.Warnings) != warnings {
			t.Errorf("%s: left %t, %v, with the warnings %q", spec, left, err, r.Warnings)
		}
	}
}
