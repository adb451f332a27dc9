package install

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/infradriver"
)

// isInert reports whether a file can be replaced without a change to anything that runs.
func isInert(file wanted) bool {
	if file.Path == KubeadmProgram {
		return true
	}
	isProgram := file.Mode&0o111 != 0 || strings.HasPrefix(file.Path, base.ToolsDir+"/")
	return len(file.restarts) == 0 && !isProgram && file.Path != checksumsPath
}

// Stage does the part of the plan that disturbs nothing, and takes it out of the plan: the images,
// kubeadm, and the files that no unit reads.
func (p *Plan) Stage(ctx context.Context, node infradriver.Node, progress Progress) error {
	early := &Plan{inventory: p.inventory, originals: p.originals, obsolete: p.obsolete, aside: p.aside}
	var late []infradriver.File
	for _, file := range p.files {
		if slices.Contains(p.inert, file.Path) {
			early.files = append(early.files, file)
		} else {
			late = append(late, file)
		}
	}
	// Once the inventory has let go of the firewall's files, only this mark remembers them.
	if slices.Contains(p.restart, firewallItself) {
		early.restart = []string{firewallItself}
	}
	if len(early.files) > 0 || early.inventory != nil || len(early.restart) > 0 {
		if err := early.writeFiles(ctx, node, progress); err != nil {
			return err
		}
	}
	p.inventory, p.originals, p.obsolete, p.aside, p.files = nil, nil, nil, nil, late
	if slices.Contains(p.stopped, p.store.unit()) {
		return nil
	}
	return p.ImportImages(ctx, node, progress)
}

// AddKubeletFiles has the plan write kubeadm's files for kubelet too, and restart it on them.
func (p *Plan) AddKubeletFiles(files ...infradriver.File) {
	if len(files) == 0 {
		return
	}
	p.files = append(p.files, files...)
	if !slices.Contains(p.restart, KubeletUnit) {
		p.restart = append(p.restart, KubeletUnit)
	}
}

// Restarts reports whether the plan restarts any unit.
func (p *Plan) Restarts() bool { return len(p.restart) > 0 }

// RunsPods reports whether kubelet and its runtime were at work when the plan was made.
func (p *Plan) RunsPods() bool {
	return !slices.ContainsFunc(p.stopped, func(unit string) bool {
		return !slices.Contains([]string{hostTimer, snapshotTimer, haproxyUnit, KeepalivedUnit}, unit)
	})
}
