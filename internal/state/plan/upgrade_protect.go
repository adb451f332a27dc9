package plan

import (
	"cmp"
	"slices"

	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
)

// planProtection gives a turn to each master whose etcd would found a cluster if it lost its data,
// and to one on which such a turn was cut off.
func (p *planner) planProtection() {
	if p.Kubeadm.ExternalEtcd() != nil {
		return
	}
	canSpare := p.canSpareAMaster()
	for _, master := range p.Members() {
		if !master.Host.IsMaster() || !isSound(master) {
			continue
		}
		manifest, found := master.Facts.Contents[staticpod.Etcd.Manifest()]
		protects := found && !revision.Protected(manifest) && canSpare
		if (protects && master.Upgrade == nil) || resumesProtection(master) {
			master.Upgrade = &Upgrade{From: p.Revision(true), To: p.Revision(true), Missing: p.missingPods(master), OnlyProtects: true}
		}
		if protects {
			master.Upgrade.Protects = true
		}
	}
}

// resumesProtection reports whether the master lacks nothing but what such a turn has withdrawn.
func resumesProtection(master *Node) bool {
	upgrade := cmp.Or(master.Upgrade, &Upgrade{})
	return master.Has(revision.ProtectingMark) && upgrade.From == upgrade.To &&
		!slices.ContainsFunc(upgrade.Missing, func(name string) bool { return !master.Has(revision.Withdrawn(staticpod.Pod(name))) })
}

func isSound(master *Node) bool {
	return master.Err == nil && master.Loss == "" && master.Started() && master.Established() && master.RunsKubelet()
}

// canSpareAMaster reports whether all masters are well and stay, so that a restart which nobody has
// asked for costs no quorum and holds no repair up.
func (p *planner) canSpareAMaster() bool {
	for _, recorded := range p.live.Masters() {
		if recorded.Leaving || !slices.ContainsFunc(p.Members(), func(m *Node) bool {
			return m.Name == recorded.Name && isSound(m) && (m.Serves || m.Has(revision.ProtectingMark))
		}) {
			return false
		}
	}
	return true
}
