package install

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/image/base"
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
	files     []infradriver.File
	// restart has the units whose files change.
	restart []string
	// units are brought up in this order whenever anything is left to do for one of them.
	units []string
	// stopped and drift say why units need attention although their files stay.
	stopped, drift []string
	images         []base.SystemImage
	// imagesUnknown says that containerd was not there to ask.
	imagesUnknown bool
}

// NewPlan compares a node with its Spec.
func NewPlan(spec Spec, known *facts.Facts) (*Plan, error) {
	running := []string{ContainerdUnit, hostTimer}
	if !spec.Self.Master {
		running = append(running, haproxyUnit)
	}
	if known.Has(KubeletConfig) {
		running = append(running, KubeletUnit)
	}
	return compare(spec.Owner, spec.files(known), running, systemImages(spec.Base, spec.Self.Master), known)
}

func systemImages(from *base.Base, master bool) []base.SystemImage {
	return slices.DeleteFunc(slices.Clone(from.SystemImages), func(i base.SystemImage) bool { return i.MasterOnly && !master })
}

func compare(owner Owner, files []wanted, running []string, images []base.SystemImage, known *facts.Facts) (*Plan, error) {
	inventory, _, err := ReadInventory(known)
	if err != nil {
		return nil, err
	}
	inventory.Owner = owner
	inventory.claim(inventoryPath, known)
	saved := len(inventory.Replaced)

	plan := &Plan{units: append([]string{hostUnit}, running...), drift: known.Drift}
	for _, file := range withChecksums(files, known) {
		inventory.claim(file.Path, known)
		plan.files = append(plan.files, file.File)
		plan.restart = append(plan.restart, file.restarts...)
	}
	plan.originals = inventory.Replaced[saved:]
	if encoded := inventory.encode(); !bytes.Equal(encoded, known.Contents[inventoryPath]) {
		file := infradriver.NewFile(inventoryPath, 0o600, encoded)
		plan.inventory = &file
	}

	if slices.ContainsFunc(units(), func(unit string) bool { return !known.Units[unit].Enabled }) {
		plan.restart = append(plan.restart, systemdItself)
	}
	for _, unit := range append(units(), systemdItself) {
		if known.Has(path.Join(restartDir, unit)) {
			plan.restart = append(plan.restart, unit)
		}
	}
	slices.Sort(plan.restart)
	plan.restart = slices.Compact(plan.restart)
	plan.stopped = slices.DeleteFunc(slices.Clone(running), func(unit string) bool { return known.Units[unit].Active })

	plan.images = missingImages(images, known.Images)
	plan.imagesUnknown = !known.Units[ContainerdUnit].Active
	return plan, nil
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

func missingImages(images []base.SystemImage, present map[string]string) []base.SystemImage {
	return slices.DeleteFunc(images, func(i base.SystemImage) bool { return present[i.Ref] == i.Digest })
}

// Left describes the plan. It is empty when the node is as it should be.
func (p *Plan) Left() []string {
	var left []string
	add := func(verb string, things []string) {
		if len(things) > 3 {
			things = append(slices.Clip(things[:2]), fmt.Sprintf("%d more", len(things)-2))
		}
		if len(things) > 0 {
			left = append(left, verb+" "+strings.Join(things, ", "))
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
	add("write", paths)
	add("restore", p.drift)
	add("start", p.stopped)
	add("reload", slices.DeleteFunc(slices.Clone(p.restart), func(unit string) bool { return slices.Contains(p.stopped, unit) }))
	add("import", images)
	return left
}
