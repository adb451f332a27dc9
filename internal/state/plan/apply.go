package plan

import (
	"runtime"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// planner makes one Plan.
type planner struct {
	*Plan
	snap    *snapshot.Snapshot
	request Request
	// previous is the record that the plan follows, or nil. live is the same, if its cluster has been started.
	previous, live *records.Record
	// hardened says that the cluster is to have the safe defaults.
	hardened bool
}

func newPlanner(wanted *desired.Cluster, snap *snapshot.Snapshot, request Request) *planner {
	own := *wanted
	p := &planner{Plan: &Plan{Cluster: &own, Asleep: snap.Asleep()}, snap: snap, request: request, previous: snap.Record}
	for _, observed := range snap.Nodes {
		node := &Node{Node: observed, Work: Work{Intent: Ignore}}
		if p.Nodes = append(p.Nodes, node); observed == snap.Leader {
			p.Leader = node
		}
	}
	return p
}

// Make plans a run that makes a cluster as it is desired. If the run is refused, the error says why,
// and the plan has what was found out on the way.
func Make(wanted *desired.Cluster, snap *snapshot.Snapshot, request Request) (*Plan, error) {
	p := newPlanner(wanted, snap, request)
	if err := p.decideIntents(); err != nil {
		return p.Plan, err
	}
	revisions, err := p.nextHistory()
	if err != nil {
		return p.Plan, err
	}
	p.noteLeaving()
	p.planAddons()
	p.planHardening()
	if p.Kubeadm, err = p.MergeKubeadm(p.kernels(), p.hardened); err != nil {
		return p.Plan, err
	}
	problems := slices.Concat(p.planUpgrades(), p.check(), p.planVolumes(), p.planApplications())
	if p.warnOfRisks(); len(problems) > 0 {
		return p.Plan, problems
	}
	if err := p.planRecord(revisions); err != nil {
		return p.Plan, err
	}
	p.Fetch, p.AwaitsAPI = p.missingArchitectures(), p.established() && !snap.API.Answers
	p.Settled = snap.API.Answers && !slices.ContainsFunc(p.Members(), func(n *Node) bool { return (n.IsUsableMaster() && !n.Serves) || n.GetsOtherPorts() })
	return p.Plan, p.checkRecord().Err()
}

// Inquire returns what must be observed, beyond snap, before Make can allow the run.
func Inquire(wanted *desired.Cluster, snap *snapshot.Snapshot, request Request) (inquiry snapshot.Inquiry) {
	p := newPlanner(wanted, snap, request)
	if p.decideIntents() != nil || request.Backup != nil || !snap.API.Answers {
		return inquiry
	}
	p.noteLeaving()
	inquiry.Removals = p.removalGoals()
	mustBeDead := names(slices.DeleteFunc(slices.Clone(p.Nodes), func(n *Node) bool { return !p.mustBeDead(n) }))
	inquiry.Heartbeats = func(node *snapshot.Node) bool { return slices.Contains(mustBeDead, node.Name) }
	inquiry.EtcdMembers = slices.ContainsFunc(p.With(Remove, Replace, Rejoin), func(n *Node) bool { return n.Host.IsMaster() })
	if going := slices.Concat(p.Departing(), p.Postponed()); len(going) > 0 && request.Agreed == nil {
		inquiry.Disks = func(node *snapshot.Node, _ []storage.Volume) bool {
			return slices.Contains(going, node.Name) && node.IsNodeOf(p.previous)
		}
	}
	return inquiry
}

// established reports whether the run builds on a control plane that has served.
func (p *planner) established() bool { return p.request.Backup == nil && p.Leader.Established() }

// earlier returns the record of the data that the cluster goes on with, or nil.
func (p *planner) earlier() *records.Record {
	if p.request.Backup != nil {
		return p.request.Backup.Record
	}
	return p.live
}

func (p *planner) warn(message string) { p.Warnings = append(p.Warnings, message) }

// missingArchitectures are those that nodes have and the store's base lacks. A container that is
// still to be made is taken to have this machine's, if the base has none at all.
func (p *planner) missingArchitectures() []string {
	var missing []string
	for _, node := range p.Members() {
		if node.Facts != nil && !p.HasBase(node.Facts.Arch) {
			missing = append(missing, node.Facts.Arch)
		} else if node.Facts == nil && node.Err == nil && len(p.BaseImage.Platforms) == 0 {
			missing = append(missing, runtime.GOARCH)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}
