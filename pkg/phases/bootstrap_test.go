package phases

import (
	"context"
	"debug/elf"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// obligingNode succeeds at every command.
type obligingNode struct{ *diskNode }

func (obligingNode) Run(context.Context, infradriver.Command) error { return nil }

func TestEachNodeGetsTheProgramsOfItsArchitecture(t *testing.T) {
	w := newWorkshop(t)
	store, err := image.Open(w.store)
	must(t, err)
	_, err = base.FromDir(t.Context(), store, fakebase.FolderFor(t, elf.EM_AARCH64), base.Options{})
	must(t, err)
	state := w.cluster(twoNodes, "")
	state.Bases = run.NewBases(run.BaseOptions{StoreDir: w.store, Offline: true})
	must(t, state.Bases.Choose(state.File.Spec.Image))
	state.Members[1].Facts.Arch = "arm64"
	state.Record, err = nextRecord(state, nil, w.base)
	must(t, err)

	for i, want := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
		member, node := state.Members[i], obligingNode{&diskNode{disk: map[string][]byte{}, filesLeft: 1000}}
		must(t, judgeMember(state, member, nil, w.base))
		plan, err := bootstrapPlan(t.Context(), run.NewTask(state, member, silent{}, false))
		must(t, err)
		must(t, plan.Apply(t.Context(), node, silent{}))
		for _, path := range []string{"/usr/local/bin/kubelet", "/usr/local/bin/runc", "/opt/cni/bin/ptp"} {
			program, err := elf.NewFile(strings.NewReader(string(node.disk[path])))
			must(t, err)
			if program.Machine != want {
				t.Errorf("%s of %s is for %s", path, member.Name(), program.Machine)
			}
		}
	}
}
