package install

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/pkg/infradriver"
)

// largeFile is the size from which a file's checksum is listed rather than computed on each run.
const largeFile = 256 << 10

// Plan is the difference between a node and what it should be.
type Plan struct {
	// inventory is nil when the node's own is current.
	inventory *infradriver.File
	// originals are someone else's files that will be replaced.
	originals []string
	// aside are someone else's files that go until reset.
	aside []string
	// obsolete are files of ours that the Clusterfile no longer asks for.
	obsolete []string
	files    []infradriver.File
	// inert are the paths of those files that Stage may write.
	inert []string
	// stock are the paths of the large ones that are upstream's programs. supply may be nil.
	stock    []string
	supply   Supply
	delivery *spread.Delivery
	// restart has the units whose files change.
	restart []string
	// units are brought up in this order whenever anything is left to do for one of them.
	units []string
	// stopped and drift say why units need attention although their files stay.
	stopped, drift []string
	images         []base.SystemImage
	store          imageStore
	// imagesUnknown says that the store was not there to ask.
	imagesUnknown bool
	// hostIsSound says that slipway-host need see to nothing but new routes.
	hostIsSound bool
	// driver is nil unless the GPU's driver is to be installed.
	driver *nvidiaDriver
}

// goal is a Spec in the terms of a Plan.
type goal struct {
	owner              Owner
	node, proxyCleaner string
	files              []wanted
	dataTrees, aside   []string
	// enabled are the units that start at boot.
	enabled, running []string
	images           []base.SystemImage
	store            imageStore
	driver           *nvidiaDriver
}

// NewPlan compares a node with its Spec.
func NewPlan(spec Spec, known *facts.Facts) (*Plan, error) {
	files, err := spec.files(known)
	if err != nil {
		return nil, err
	}
	want := goal{
		owner: spec.Owner, node: spec.Self.Name, files: files, dataTrees: append(DataTrees(spec.Kubeadm, spec.Runtime), spec.Runtime.trees()...),
		enabled: append(units(), spec.Runtime.units()...), running: slices.Concat([]string{ContainerdUnit}, spec.Runtime.units(), []string{hostTimer}),
		images: systemImages(spec.Base, spec.Self.Master), store: spec.Runtime.store(), driver: spec.missingDriver(known),
		aside: spec.outrankingNetworks(known),
	}
	if spec.Kubeadm.Proxy.Mode != "nftables" {
		want.proxyCleaner = spec.Base.Image(base.KubeProxy).Ref
	}
	if spec.balances() {
		want.running = append(want.running, haproxyUnit)
	}
	if spec.floats() {
		want.enabled, want.running = append(want.enabled, KeepalivedUnit), append(want.running, KeepalivedUnit)
	}
	if spec.takesSnapshots() {
		want.running = append(want.running, snapshotTimer)
	}
	if known.Has(KubeletConfig) {
		want.running = append(want.running, KubeletUnit)
	}
	return compare(want, known)
}

func systemImages(from *base.Base, master bool) []base.SystemImage {
	return slices.DeleteFunc(slices.Clone(from.SystemImages), func(i base.SystemImage) bool { return i.MasterOnly && !master })
}

// optional reports whether a file exists only while the Clusterfile asks for it.
func optional(path string) bool {
	return strings.HasPrefix(path, registriesDir+"/") || isDockerCA(path) || isToolkitFile(path) || isFloatingFile(path) ||
		path == cniConfigPath || path == snapshotSettings || slices.Contains(firewallPaths(), path)
}

func compare(want goal, known *facts.Facts) (*Plan, error) {
	inventory, exists, err := ReadInventory(known)
	if err != nil {
		return nil, err
	}
	inventory.Owner, inventory.Node, inventory.ProxyCleaner = want.owner, want.node, want.proxyCleaner
	if !exists {
		inventory.claimTrees(want.dataTrees, known)
	}
	inventory.claim(inventoryPath, known)

	running := want.running
	plan := &Plan{units: append([]string{hostUnit}, running...), drift: known.Drift, store: want.store, driver: want.driver, aside: want.aside}
	inventory.Files = slices.DeleteFunc(inventory.Files, func(path string) bool {
		if !optional(path) || slices.ContainsFunc(want.files, func(file wanted) bool { return file.Path == path }) {
			return false
		}
		plan.obsolete = append(plan.obsolete, path)
		inventory.Replaced = slices.DeleteFunc(inventory.Replaced, func(other string) bool { return other == path })
		return true
	})
	if slices.Contains(plan.obsolete, firewalldIn) || slices.Contains(plan.obsolete, hostDir+"/ufw") || slices.Contains(known.Drift, firewallDrift) {
		plan.restart = append(plan.restart, firewallItself)
	}
	if plan.dropsKeepalived() {
		plan.restart = append(plan.restart, systemdItself)
	}
	saved := len(inventory.Replaced)
	for _, path := range want.aside {
		inventory.claim(path, known)
	}
	for _, file := range withChecksums(want.files, known) {
		inventory.claim(file.Path, known)
		plan.files = append(plan.files, file.File)
		plan.restart = append(plan.restart, file.restarts...)
		if file.stock && file.Size >= largeFile {
			plan.stock = append(plan.stock, file.Path)
		}
		if isInert(file) {
			plan.inert = append(plan.inert, file.Path)
		}
	}
	plan.takeInventory(inventory, saved, known)

	if slices.ContainsFunc(want.enabled, func(unit string) bool { return !known.Units[unit].Enabled }) {
		plan.restart = append(plan.restart, systemdItself)
	}
	for _, unit := range slices.Concat(want.enabled, []string{systemdItself, firewallItself, floatingItself}) {
		if known.Has(path.Join(restartDir, unit)) {
			plan.restart = append(plan.restart, unit)
		}
	}
	slices.Sort(plan.restart)
	plan.restart = slices.Compact(plan.restart)
	plan.stopped = slices.DeleteFunc(slices.Clone(running), func(unit string) bool { return known.Units[unit].Active })

	// Brief facts tell of no images. Those of a node that needs nothing but routes are left to the next apply.
	if known.Brief && plan.OnlyRoutes() {
		plan.hostIsSound = !known.Has(path.Join(restartDir, hostUnit))
		return plan, nil
	}
	// With other settings the runtime may have another store.
	plan.images = want.images
	if plan.imagesUnknown = !want.store.answered(known) || slices.Contains(plan.restart, want.store.unit()); !plan.imagesUnknown {
		plan.images = want.store.missing(want.images, known)
	}
	return plan, nil
}

// takeInventory plans to write a changed inventory, and to keep the originals after the first saved ones.
func (p *Plan) takeInventory(inventory Inventory, saved int, known *facts.Facts) {
	p.originals = inventory.Replaced[saved:]
	if encoded := inventory.encode(); !bytes.Equal(encoded, known.Contents[inventoryPath]) {
		p.inventory = new(infradriver.NewFile(inventoryPath, 0o600, encoded))
	}
}

// withChecksums returns the files that the node lacks and, after any large one, the list that
// vouches for large files.
func withChecksums(files []wanted, known *facts.Facts) []wanted {
	var missing []wanted
	var list bytes.Buffer
	listIsStale := false
	for _, file := range files {
		held := known.Holds(file.File)
		if !held {
			missing = append(missing, file)
		}
		if file.Size >= largeFile {
			fmt.Fprintf(&list, "%s  %s\n", file.SHA256, file.Path)
			listIsStale = listIsStale || !held
		}
	}
	if listIsStale || (list.Len() > 0 && !known.Has(checksumsPath)) {
		missing = append(missing, text(checksumsPath, 0o644, list.Bytes()))
	}
	return missing
}

// OnlyRoutes reports whether the node needs, at most, to learn of other nodes' pods.
func (p *Plan) OnlyRoutes() bool {
	ofRoutes := []string{routesPath, hostDir + "/peers", hostDir + "/rules.nft"}
	return p.inventory == nil && p.driver == nil && len(p.stopped)+len(p.drift)+len(p.images) == 0 &&
		!slices.ContainsFunc(p.restart, func(unit string) bool { return unit != hostUnit }) &&
		!slices.ContainsFunc(p.files, func(file infradriver.File) bool { return !slices.Contains(ofRoutes, file.Path) })
}

// Left describes the plan. It is empty when the node is as it should be.
func (p *Plan) Left() []string {
	var left []string
	add := func(verb string, things []string) {
		if len(things) > 0 {
			left = append(left, verb+" "+lines.Few(things))
		}
	}
	var paths, images []string
	for _, file := range p.files {
		paths = append(paths, file.Path)
	}
	if p.inventory != nil {
		paths = append(paths, p.inventory.Path)
	}
	for _, image := range p.images {
		images = append(images, image.Component)
	}
	left = append(left, p.SetsAside()...)
	add("remove", p.obsolete)
	add("write", paths)
	if p.driver != nil {
		left = append(left, "install the NVIDIA driver")
	}
	add("restore", p.drift)
	add("start", p.stopped)
	add("reload", slices.DeleteFunc(slices.Clone(p.restart), func(unit string) bool { return slices.Contains(p.stopped, unit) }))
	if p.imagesUnknown {
		add("make sure of images", images)
	} else {
		add("import", images)
	}
	return left
}

// SetsAside describes the part of the plan that takes away files of the host's own.
func (p *Plan) SetsAside() (lines []string) {
	for _, path := range p.aside {
		lines = append(lines, "set "+path+" aside until reset")
	}
	return lines
}

// AddFiles plans to put files on an installed node, and into its inventory. known must answer
// FileQuestions, and be from after the node's last Plan.
func AddFiles(files []infradriver.File, known *facts.Facts) (*Plan, error) {
	inventory, exists, err := ReadInventory(known)
	if err != nil {
		return nil, err
	} else if !exists {
		return nil, errors.New("the node is not installed: run `slipway apply`")
	}
	plan, saved := &Plan{}, len(inventory.Replaced)
	for _, file := range files {
		if !known.Holds(file) {
			inventory.claim(file.Path, known)
			plan.files = append(plan.files, file)
		}
	}
	plan.takeInventory(inventory, saved, known)
	return plan, nil
}

// FileQuestions asks what AddFiles needs to know.
func FileQuestions(files []infradriver.File) facts.Questions {
	asked := InventoryQuestions()
	for _, file := range files {
		asked.Files = append(append(asked.Files, file.Path), parents(file.Path)...)
	}
	slices.Sort(asked.Files)
	asked.Files = slices.Compact(asked.Files)
	return asked
}
