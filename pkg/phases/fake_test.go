package phases

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	masterGroup = "{roles: [master], container: {}}"
	workerGroup = "{roles: [node], container: {}}"
	twoNodes    = "hosts: [" + masterGroup + ", " + workerGroup + "]"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError wants no error if text is empty.
func wantError(t *testing.T, name string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want %q", name, err, text)
	}
}

type silent struct{ run.Reporter }

func (silent) Step(string)                {}
func (silent) Log(string)                 {}
func (silent) Warn(string)                {}
func (silent) Bytes(string, int64, int64) {}

// workshop makes runs that share an image store.
type workshop struct {
	t     *testing.T
	store string
	base  *base.Base
}

func newWorkshop(t *testing.T) workshop {
	store := t.TempDir()
	return workshop{t, store, fakebase.Store(t, store)}
}

// check runs Check on a Clusterfile with the given fields of spec, and further documents.
func (w workshop) check(spec, documents string) (*run.Cluster, error) {
	w.t.Helper()
	text := fmt.Sprintf("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\nspec: {image: [%q], %s}\n%s", fakebase.Name, spec, documents)
	file, err := clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
	must(w.t, err)
	store := run.BaseOptions{StoreDir: w.store, ReadOnly: true, Offline: true}
	state := &run.Cluster{File: file, Bases: run.NewBases(store), Images: run.NewImages(store)}
	w.t.Cleanup(state.Close)
	return state, check(w.t.Context(), run.NewTask(state, nil, silent{}, false))
}

// cluster returns a run that has passed Check and has found fit, empty machines.
func (w workshop) cluster(spec, documents string) *run.Cluster {
	w.t.Helper()
	state, err := w.check(spec, documents)
	must(w.t, err)
	for i, host := range state.File.Hosts() {
		address := netip.AddrFrom4([4]byte{192, 0, 2, byte(2 + i)})
		known := &facts.Facts{
			Arch: "amd64", Systemd: true, Capacity: facts.Resources{MilliCPUs: 2000, MemoryBytes: 4 << 30},
			Addresses: []facts.Address{{Prefix: netip.PrefixFrom(address, 24), Link: "eth0"}},
			Hostname:  fmt.Sprint("host", i), MachineID: fmt.Sprint("id", i), Kernel: "6.1.0", Controllers: []string{"memory"}, Modules: map[string]bool{},
			Files: map[string]facts.File{}, Contents: map[string][]byte{}, Programs: map[string]bool{},
		}
		for _, module := range install.NeededModules() {
			known.Modules[module.Name] = true
		}
		for _, program := range requiredPrograms() {
			known.Programs[program] = true
		}
		state.Members = append(state.Members, &run.Member{Facts: known, Addresses: []netip.Prefix{known.Addresses[0].Prefix}, Machine: &infradriver.Machine{Host: host, State: infradriver.Running, Address: address}})
	}
	state.Identify(nil)
	state.Leader = state.Members[0]
	return state
}

func kubeadmDocument(kind, body string) string {
	return "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: " + kind + "\n" + body + "\n"
}
