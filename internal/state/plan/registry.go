package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
)

// served lists what the registry is to hold after the run.
func (p *planner) served() []records.ServedImage {
	var before []records.ServedImage
	if p.previous != nil {
		before = p.previous.Served
	} else if p.request.Backup != nil {
		before = p.request.Backup.Record.Served
	}
	if served := registry.WithApplied(registry.Freed(before, p.spentImages(), p.snap.Applications.InUse), p.Embedded); len(served) > 0 {
		return served
	}
	return nil
}

// spentImages are those that no application's current or rollback version carries, once the run has begun
// the new versions. To foresee that spares an update a second pass.
func (p *planner) spentImages() (spent []string) {
	needed := registry.RecordNames(p.Embedded)
	for _, seen := range p.snap.Applications.All {
		inv := seen.Inventory
		for _, each := range p.Applications() {
			if p.NameOf(each) == inv.Name && each.Digest != inv.Current.Digest {
				inv = inv.Begin(inventory.Version{Digest: each.Digest}, inventory.Run{})
			}
		}
		spent, needed = append(spent, inv.Spent...), append(needed, inventory.Carried(inv.Versions())...)
	}
	return slices.DeleteFunc(spent, func(name string) bool { return !p.snap.Applications.Listed || slices.Contains(needed, name) })
}

func checkRegistryProgram(p *planner, node *Node) []error {
	if !node.Host.IsMaster() || registry.DeliveryOf(p.File) != registry.FromMasters || len(p.served()) == 0 {
		return nil
	}
	from := p.Base
	if node.Facts != nil {
		from = cmp.Or(p.BaseFor(node.Facts.Arch), from)
	}
	// A base that is still to be fetched has versions and no files.
	if _, found := from.File(base.RegistryProgram); found || (len(p.BaseImage.Platforms) == 0 && from.Versions.Registry != "") {
		return nil
	}
	return []error{fmt.Errorf("the cluster has container images to serve, and %s has no %s: %s", p.BaseImage.Name, base.RegistryProgram, registry.CureForNoProgram)}
}

// warnOfDockersLimits names the images that pods will not find in Docker.
func (p *planner) warnOfDockersLimits() {
	// There is another plan once the nodes have been made.
	if slices.ContainsFunc(p.Members(), func(n *Node) bool { return n.Err == nil && n.Facts == nil }) {
		return
	}
	var untagged, hostless []embedded.Image
	for _, img := range p.Embedded {
		if img.Tag == "" {
			untagged = append(untagged, img)
		} else if img.Host == install.AnyHost {
			hostless = append(hostless, img)
		}
	}
	if len(untagged) > 0 {
		p.warn("Docker cannot be given an image by its digest, so nodes must pull " + registry.Names(untagged) + ": name images by tags")
	}
	if len(hostless) > 0 {
		p.warn("sealos kept no registry for " + registry.Names(hostless) + ", so Docker has them as Docker Hub's: for others, use `slipway image build`")
	}
}
