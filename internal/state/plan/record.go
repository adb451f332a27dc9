package plan

import (
	"cmp"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// planRecord describes the cluster as the run will leave it, and gives the nodes their hooks.
func (p *planner) planRecord(revisions history.History) error {
	if err := p.nextRecord(); err != nil {
		return err
	}
	if p.Record.Served = p.served(); registry.DeliveryOf(p.File) == registry.Preloaded {
		p.warnOfDockersLimits()
	}
	if err := p.recordImages(); err != nil {
		return err
	}
	p.Record.Untracked, p.Forgotten = p.untracked(), p.forgotten()
	p.planHooks()
	if p.Record.History = revisions; len(revisions) == 0 {
		p.Record.History = history.Start(p.Record.UID)
	}
	p.Record.Follow(p.previous)
	if p.Revised = p.previous != nil && p.Record.Generation != p.previous.Generation; p.request.Backup != nil {
		p.placeVolumes()
		return p.inheritRecord()
	}
	return nil
}

// nextRecord lets nodes keep their pod ranges, and keeps those that the Clusterfile lacks.
func (p *planner) nextRecord() error {
	applied, err := cmp.Or(p.Roster, p.File).Redacted()
	if err != nil {
		return err
	}
	spec, image := p.File.Spec, p.BaseImage
	record := &records.Record{
		Name: p.File.Metadata.Name, UID: p.clusterUID(), Clusterfile: string(applied),
		Images:     []records.Image{{Name: image.Name, Digest: image.Digest}},
		Kubernetes: p.Base.Versions.Kubernetes, Kubeadm: p.Kubeadm.Digest(), Proxy: p.Kubeadm.ProxyDigest(),
		Fixed: p.Kubeadm.Fixed(), Rollout: p.nextRollout(),
		CNI: spec.Network.CNI, PodSubnet: spec.Network.PodSubnet, Services: spec.Network.ServiceSubnet, VIP: spec.API.VIP,
		Endpoint: spec.API.Endpoint, DataRoot: spec.ContainerRuntime.DataRoot, Runtime: spec.ContainerRuntime.Type,
		FloatingIP: spec.API.FloatingIP,
		Request:    p.request.Command, ProxyLogins: clusterfiles.HasProxyLogins(p.File),
		ProxyMode: string(p.Kubeadm.Proxy.Mode), SharedKernel: p.kernels().Shared,
		Hardened: p.hardened, Secrets: p.encryption(), KubeletCerts: p.Kubeadm.IssuesKubeletCerts(),
		NetworkPolicy: p.NetworkPolicy(),
	}
	if previous := p.live; previous != nil {
		record.Nodes, record.Removed, record.ExtraSANs = slices.Clone(previous.Nodes), previous.Removed, previous.ExtraSANs
		record.Revocations = previous.Revocations
	}
	for _, node := range p.Members() {
		i := slices.IndexFunc(record.Nodes, func(n records.Node) bool { return n.Name == node.Name })
		if i < 0 {
			i, record.Nodes = len(record.Nodes), append(record.Nodes, records.Node{Name: node.Name})
		}
		recorded := &record.Nodes[i]
		if recorded.SSH, recorded.Roles = node.Login(), node.Host.Roles; node.Addresses != nil {
			recorded.Addresses = node.Addresses
		}
	}
	if err := record.AssignPodCIDRs(spec.Network.PodPrefixes(), p.Kubeadm.NodeMaskSize); err != nil {
		return err
	}
	record.Follow(p.previous)
	p.Record = record
	return nil
}

// clusterUID keeps the one that an interrupted run gave to some nodes before any master had a record.
func (p *planner) clusterUID() string {
	if p.request.Backup != nil {
		return p.request.Backup.Record.UID
	}
	for _, node := range p.Members() {
		if node.Facts == nil {
			continue
		}
		if inventory, _, err := install.ReadInventory(node.Facts); err == nil && inventory.UID != "" {
			return inventory.UID
		}
	}
	return p.request.NewUID
}

// recordImages adds the patches and applications to the run's record. An application counts as
// run only while nothing has changed, so one that fails runs again even if the change is undone.
func (p *planner) recordImages() error {
	record := p.Record
	earlier := cmp.Or(p.earlier(), &records.Record{}).Images
	for _, each := range p.Images {
		entry := records.Image{Name: each.Name, Digest: each.Digest}
		if each.Type == image.TypeApplication {
			payload, inputs := p.Application(each, p.Leader.Node, record)
			i := p.hasRun(each, earlier, record)
			// The record does not learn of a rerun, so one that fails holds up no other command.
			if entry.Application = true; i >= 0 {
				entry.Ran, entry.RanVariant = earlier[i].Ran, earlier[i].RanVariant
			}
			due := i < 0 || p.mustRerun(p.NameOf(each))
			if due {
				p.Due = append(p.Due, each)
			}
			if due && slices.ContainsFunc(inputs.Configs, func(c clusterfile.Config) bool { return c.Spec.DataDigest != "" }) {
				_, err := app.Prepare(payload, inputs)
				return err
			}
		}
		if entry.Name == record.Images[0].Name {
			record.Images[0] = entry
		} else {
			record.Images = append(record.Images, entry)
		}
	}
	return nil
}

// hasRun returns the index of the entry that says that an application has run with its present inputs, or -1.
func (p *planner) hasRun(each desired.Image, earlier []records.Image, record *records.Record) int {
	payload, inputs := p.Application(each, p.Leader.Node, record)
	// The master that ran it may have had another architecture.
	return slices.IndexFunc(earlier, func(r records.Image) bool {
		return (r.RanVariant == payload.Digest || r.Digest == each.Digest) &&
			(r.Ran == app.Fingerprint(record.UID, r.RanVariant, inputs) || (r.Ran != "" && p.request.AppsHaveRun))
	})
}
