package bootstrap

import (
	"bytes"
	"debug/elf"
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestEachNodeGetsTheProgramsOfItsArchitecture(t *testing.T) {
	w := fake.New(t)
	store, err := image.Open(w.Store.Dir)
	fake.Must(t, err)
	_, err = base.FromDir(t.Context(), store, fakebase.FolderFor(t, elf.EM_AARCH64), base.Options{})
	fake.Must(t, err)
	w.Store.ReadOnly = false
	c := w.Bare(fake.TwoNodes, "")
	c.Nodes[1].Facts.Arch = "arm64"
	r := c.Run()
	for i, want := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
		member := r.Nodes[i]
		fake.Must(t, run.Look(Install).Do(t.Context(), r.Task(member)))
		for _, path := range []string{"/usr/local/bin/kubelet", "/usr/local/bin/runc", "/opt/cni/bin/ptp"} {
			program, err := elf.NewFile(bytes.NewReader(fake.NodeOf(member).Disk[path]))
			fake.Must(t, err)
			if program.Machine != want || !member.InstalledNow() {
				t.Errorf("%s of %s is for %s", path, member.Name, program.Machine)
			}
		}
	}
}

func TestABareHostGetsOneLineForItsInstall(t *testing.T) {
	r := fake.New(t).Bare(fake.TwoHosts, "").Run()
	task := r.Task(r.Leader)
	left, err := run.Look(Install).Left(t.Context(), task)
	changes := r.Plan.Changes(task.Found(left), nil)
	if err != nil || len(left) < 2 || len(changes) != 1 || !slices.Equal(changes[0].Steps, []string{"install " + fakebase.Name}) {
		t.Errorf("%q is summed up as %v: %v", left, changes, err)
	}
}
