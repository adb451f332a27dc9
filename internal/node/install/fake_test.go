package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/pkg/infradriver"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func kubeadmConfig(t *testing.T, kubelet string) *kubeadm.Config {
	t.Helper()
	layer, err := kubeadm.Parse([]byte("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n" + kubelet))
	check(t, err)
	config, err := kubeadm.Merge(kubeadm.Settings{
		ClusterName: "demo", KubernetesVersion: "v1.34.3", Endpoint: APIEndpoint, PodSubnet: "100.64.0.0/14", ServiceSubnet: "10.96.0.0/22",
	}, layer)
	check(t, err)
	return config
}

func peer(number int) Peer {
	return Peer{
		Name: fmt.Sprint("n", number), Master: number == 0, Addresses: []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(2 + number)}), 24)},
		PodCIDRs: []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64, byte(number), 0}), 24)},
	}
}

// specs describes the master and a worker of a cluster of three.
func specs(t *testing.T) (master, worker Spec) {
	t.Helper()
	master = Spec{
		Owner: Owner{"demo", "uid"}, Base: fakebase.Store(t, t.TempDir()), Kubeadm: kubeadmConfig(t, ""), Self: peer(0), Record: []byte("the record\n"),
		Network: Network{
			Builtin: true, VIP: netip.MustParseAddr("10.103.97.2"), Nodes: []Peer{peer(0), peer(1), peer(2)},
			PodSubnets: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/14")}, ServiceSubnets: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/22")},
		},
	}
	worker = master
	worker.Self = peer(1)
	return master, worker
}

var errCutOff = errors.New("cut off")

type storedFile struct {
	facts.File
	content []byte
}

// fakeNode does in memory what the scripts do, one step at a time, and can be cut off between any two.
type fakeNode struct {
	t     *testing.T
	spec  Spec
	mutex sync.Mutex
	// stepsLeft is negative for no limit.
	stepsLeft    int
	machine      facts.Facts
	files        map[string]storedFile
	units        map[string]facts.Unit
	images       map[string]string
	dockerImages map[string]string
	// busy keeps the lists of images out of the facts.
	busy bool
	// history has each write and each start of a unit.
	history []string
}

func newNode(t *testing.T, spec Spec) *fakeNode {
	node := &fakeNode{
		t: t, spec: spec, stepsLeft: -1, files: map[string]storedFile{}, units: map[string]facts.Unit{}, images: map[string]string{},
		dockerImages: map[string]string{}, machine: facts.Facts{CgroupV2: true},
	}
	for _, address := range spec.Self.Addresses {
		node.machine.Addresses = append(node.machine.Addresses, facts.Address{Prefix: address, Link: "eth0", MTU: 1450})
	}
	node.put(resolvConf, 0o644, []byte("nameserver 127.0.0.11\n"))
	return node
}

func (n *fakeNode) put(name string, mode fs.FileMode, content []byte) {
	file := infradriver.NewFile(name, mode, content)
	n.files[name] = storedFile{facts.File{Mode: mode, Size: file.Size, SHA256: file.SHA256}, content}
	for _, folder := range parents(name) {
		n.files[folder] = storedFile{File: facts.File{Mode: fs.ModeDir}}
	}
}

func (n *fakeNode) step(what string) error {
	if n.stepsLeft == 0 {
		return errCutOff
	}
	n.stepsLeft--
	n.history = append(n.history, what)
	return nil
}

func (n *fakeNode) WriteFiles(_ context.Context, files ...infradriver.File) error {
	for _, file := range files {
		reader, err := file.Open()
		if err != nil {
			return err
		}
		content, err := io.ReadAll(reader)
		if err := errors.Join(err, reader.Close(), n.step("write "+file.Path)); err != nil {
			return err
		}
		n.put(file.Path, file.Mode, content)
	}
	return nil
}

func (n *fakeNode) Run(_ context.Context, cmd infradriver.Command) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	words := strings.Fields(cmd.String())
	if err := n.step("run " + words[0]); err != nil {
		return err
	}
	switch args := words[1:]; words[0] {
	case "activate":
		return n.activate(args)
	case "save-originals":
		for _, name := range args[1:] {
			if _, saved := n.files[args[0]+name]; !saved {
				n.put(args[0]+name, n.files[name].Mode, n.files[name].content)
			}
		}
	case "remove-files":
		for _, name := range args[1:] {
			delete(n.files, name)
			if original, saved := n.files[args[0]+name]; saved {
				n.files[name] = original
			}
		}
	case "rm":
		for _, name := range args[2:] {
			delete(n.files, name)
		}
	case "import-image":
		i := slices.IndexFunc(n.spec.Base.SystemImages, func(image base.SystemImage) bool { return image.Ref == args[0] })
		n.images[args[0]] = n.spec.Base.SystemImages[i].Digest
	case programDir + "/ctr":
		for name, digest := range n.images {
			fmt.Fprintln(cmd.Stdout, name, "type", digest, "io.cri-containerd.pinned=pinned")
		}
	case programDir + "/docker":
		return n.docker(cmd)
	case hostProgram:
	case "stop-keepalived":
		delete(n.units, KeepalivedUnit)
	case "nvidia-driver":
		n.machine.NVIDIA.Works = true
	default:
		return fmt.Errorf("unexpected command %s", cmd)
	}
	return nil
}

func (n *fakeNode) activate(wanted []string) error {
	marked := func(unit string) bool {
		_, found := n.files[path.Join(restartDir, unit)]
		delete(n.files, path.Join(restartDir, unit))
		return found
	}
	if marked(systemdItself) {
		for _, unit := range append(units(), wanted...) {
			n.units[unit] = facts.Unit{Active: n.units[unit].Active, Enabled: true}
		}
	}
	for _, unit := range wanted {
		if err := n.step("look at " + unit); err != nil {
			return err
		}
		if marked(unit) || !n.units[unit].Active {
			n.history = append(n.history, "start "+unit)
			n.units[unit] = facts.Unit{Active: unit != hostUnit, Enabled: n.units[unit].Enabled}
		}
	}
	n.machine.Drift = nil
	maps.DeleteFunc(n.files, func(name string, _ storedFile) bool { return strings.HasPrefix(name, restartDir) })
	return nil
}

// gather answers the package's Questions, and no others.
func (n *fakeNode) gather() *facts.Facts {
	asked, known := Questions(n.spec), n.machine
	known.Files, known.Contents, known.Units = map[string]facts.File{}, map[string][]byte{}, maps.Clone(n.units)
	for name, file := range n.files {
		if slices.Contains(asked.Files, name) || slices.ContainsFunc(asked.Trees, func(tree string) bool { return strings.HasPrefix(name+"/", tree+"/") }) {
			known.Files[name] = file.File
		}
		if slices.Contains(asked.Contents, name) {
			known.Contents[name] = file.content
		}
	}
	if n.units[ContainerdUnit].Active {
		known.Images, known.ImagesListed = maps.Clone(n.images), !n.busy
	}
	if n.units[dockerUnit].Active && asked.DockerImages {
		known.DockerImages, known.DockerImagesListed = maps.Clone(n.dockerImages), !n.busy
	}
	if n.busy {
		known.Images, known.DockerImages = nil, nil
	}
	return &known
}

func (n *fakeNode) plan(spec Spec) *Plan {
	n.t.Helper()
	plan, err := NewPlan(spec, n.gather())
	check(n.t, err)
	return plan
}

// install applies a plan, wants that to leave nothing, and returns what happened.
func (n *fakeNode) install(spec Spec) []string {
	n.t.Helper()
	before := len(n.history)
	check(n.t, n.plan(spec).Apply(n.t.Context(), n, silent{}))
	if left := n.plan(spec).Left(); len(left) > 0 {
		n.t.Fatalf("still left: %q\nafter: %q", left, n.history)
	}
	return n.history[before:]
}

func (n *fakeNode) inventory() Inventory {
	n.t.Helper()
	inventory, _, err := ReadInventory(n.gather())
	check(n.t, err)
	return inventory
}

type silent struct{}

func (silent) Step(string)                {}
func (silent) Bytes(string, int64, int64) {}
