package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Unlisted chooses the nodes of the record that a run must open besides the Clusterfile's.
func Unlisted(wanted *desired.Cluster, snap *snapshot.Snapshot, request Request) (unlisted []snapshot.Unlisted, _ error) {
	p := newPlanner(wanted, snap, request)
	if snap.Err != nil || snap.Record.Restoring {
		return nil, nil //nolint:nilerr // Make refuses the run
	}
	p.findPrevious()
	recorded, err := p.unlisted()
	canRemove := p.canRemove(recorded)
	unopened := slices.DeleteFunc(recorded, func(node records.Node) bool { return p.node(node.Name, snapshot.Recorded) != nil })
	if err != nil || len(unopened) == 0 {
		return nil, err
	}
	file, err := p.fileWith(p.File, unopened)
	if err != nil {
		return nil, err
	}
	byHost := records.HostsOf(unopened)
	for _, host := range file.Hosts()[len(p.File.Hosts()):] {
		unlisted = append(unlisted, snapshot.Unlisted{Host: host, Goes: canRemove && request.takes(byHost.Node(host)) && request.Agreed == nil})
	}
	return unlisted, nil
}

// decideIntents says what becomes of each node. It refuses a cluster that the run could not bring back.
func (p *planner) decideIntents() error {
	if p.request.Backup != nil {
		p.decideRestore()
		return nil
	}
	if err := health.Data(p.snap); err != nil {
		return err
	}
	// What concerns one master's etcd may be repaired, or that master removed.
	if err := slices.DeleteFunc(slices.Clone(p.snap.Etcd.Problems), func(each problem.Problem) bool { return each.Node != "" }).Err(); err != nil {
		return err
	} else if p.snap.API.Err != nil {
		return p.snap.API.Err
	}
	if basis := p.request.Basis; basis != nil && (p.previous == nil || p.previous.Clusterfile != basis.Clusterfile) {
		return errors.New("another run has changed the cluster meanwhile: run this again")
	}
	p.findPrevious()
	for _, node := range p.Nodes {
		if node.Source == snapshot.Listed {
			node.Intent = p.intentFor(node)
		}
	}
	if err := p.decideUnlisted(); err != nil {
		return err
	}
	p.decideUnrecorded()
	return nil
}

// intentFor is for a node that stays. planUpgrades may make it Upgraded.
func (p *planner) intentFor(node *Node) Intent {
	registered := kube.Registered(node.Object)
	switch state := node.State(); {
	case state == snapshot.Unreachable && registered && p.request.Needs != nil && !p.request.Needs(node.Name):
		p.warn(node.Label() + " cannot be reached, so it does not learn of this change: run `slipway apply` when it is back, or remove it with `slipway scale-down`")
		return Skip
	case state == snapshot.Stopped || node.Err != nil || state == snapshot.Joined:
		return Keep
	case state == snapshot.Lost:
		return Rejoin
	case !registered:
		return Add
	case node.Host.IsMaster(): // etcd still counts on what the machine was
		return Replace
	}
	return Keep
}

// findPrevious forgets the nodes that never got as far as a Node, and that the user has since taken
// out of the Clusterfile. Their Node comes before their join, so nothing of them is in etcd.
func (p *planner) findPrevious() {
	found := p.snap.Record
	if found == nil {
		return
	}
	kept := *found
	kept.Nodes = nil
	for _, recorded := range found.Nodes {
		if p.request.takes(recorded) || p.snap.Node(recorded.Name) != nil || !p.snap.API.Answers || p.snap.Object(recorded.Name) != nil {
			kept.Nodes = append(kept.Nodes, recorded)
			continue
		}
		p.warn(recorded.Name + " has no Node and is not in the Clusterfile, so it is forgotten; what was installed on it stays")
		kept.Generation, recorded.Uncleaned = found.Generation+1, true
		kept.Remember(recorded)
	}
	if p.previous = &kept; p.Leader.Started() {
		p.live = p.previous
	}
}

// unlisted returns the nodes that the live record has and the Clusterfile lacks.
func (p *planner) unlisted() (unlisted []records.Node, _ error) {
	if p.live == nil {
		return nil, nil
	}
	for _, node := range p.live.Nodes {
		if p.node(node.Name, snapshot.Listed) != nil {
			continue
		} else if slices.ContainsFunc(p.File.Hosts(), node.Is) {
			return nil, fmt.Errorf("node %s was at %s, where another answers now: remove it first, with `slipway scale-down`", node.Name, node.SSH.Address)
		}
		unlisted = append(unlisted, node)
	}
	return unlisted, nil
}

// canRemove reports whether some master that has joined stays to take over.
func (p *planner) canRemove(unlisted []records.Node) bool {
	return !p.downForUpgrade() &&
		(slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.Source == snapshot.Listed && n.Host.IsMaster() && n.Established() }) ||
			slices.ContainsFunc(unlisted, func(n records.Node) bool { return n.IsMaster() && !p.request.takes(n) }))
}

// mayGoNow reports whether the user can still be asked about a node, or has been.
func (p *planner) mayGoNow(node *Node, intent Intent) bool {
	return p.request.Agreed == nil || p.request.agreedTo(node) == intent
}

func (p *planner) decideUnlisted() error {
	unlisted, err := p.unlisted()
	if err != nil || len(unlisted) == 0 {
		return err
	}
	// The master that the run works through cannot be among those that go.
	canRemove := p.canRemove(unlisted) && !slices.ContainsFunc(unlisted, func(n records.Node) bool { return n.Name == p.Leader.Name && p.request.takes(n) })
	var kept, leaving []records.Node
	for _, recorded := range unlisted {
		node := p.node(recorded.Name, snapshot.Recorded)
		if node == nil {
			continue // the record's Clusterfile has no host for it
		}
		if p.request.takes(recorded) && canRemove && p.mayGoNow(node, Remove) {
			node.Intent, leaving = Remove, append(leaving, recorded)
			continue
		}
		if kept, node.RemoveLater = append(kept, recorded), p.request.takes(recorded); !node.RemoveLater {
			p.warn("node " + node.Name + " is in the cluster but not in the Clusterfile; it is kept, unless you pass --prune")
		}
		// Nothing is installed on a machine that the Clusterfile does not list, and none is waited for.
		if node.Err == nil && node.Started() && node.IsNodeOf(p.live) {
			node.Intent = p.intentFor(node)
		} else {
			p.warn("node " + node.Name + " is down or wiped, and is left as it is")
		}
	}
	staying, err := p.fileWith(p.File, kept)
	if err == nil {
		p.Roster, err = p.fileWith(staying, leaving)
		p.File = staying
	}
	return err
}

// decideUnrecorded finds the Nodes that neither the record nor the Clusterfile has.
func (p *planner) decideUnrecorded() {
	for _, unrecorded := range p.previous.Unrecorded(p.snap.API.Nodes) {
		node := cmp.Or(p.node(unrecorded.Name, snapshot.Listed), p.node(unrecorded.Name, snapshot.Found))
		if node != nil && node.Intent != Ignore {
			continue
		} else if !p.request.takes(unrecorded) {
			p.warn("the Node " + unrecorded.Name + " is neither in the cluster's record nor in the Clusterfile; it is kept, unless you pass --prune")
			continue
		}
		if node == nil {
			host := clusterfile.Host{Name: unrecorded.Name, Roles: unrecorded.Roles}
			node = &Node{Node: &snapshot.Node{Host: host, Name: host.Name, Source: snapshot.Found, Power: infradriver.Absent, Object: p.snap.Object(host.Name)}}
			p.Nodes = append(p.Nodes, node)
		}
		if node.Intent, node.Addresses = Forget, unrecorded.Addresses; !p.mayGoNow(node, Forget) {
			node.Intent, node.RemoveLater = Ignore, true
		}
	}
}

// fileWith adds nodes to a Clusterfile, as the record has them.
func (p *planner) fileWith(file *clusterfile.Clusterfile, nodes []records.Node) (*clusterfile.Clusterfile, error) {
	applied, err := p.live.Applied()
	if err != nil {
		return nil, err
	}
	return clusterfiles.With(file, applied, cmp.Or(p.request.Logins, p.File), records.HostsOf(nodes).Has), nil
}

func (p *planner) node(name string, source snapshot.Source) *Node {
	if i := slices.IndexFunc(p.Nodes, func(n *Node) bool { return n.Name == name && n.Source == source }); i >= 0 {
		return p.Nodes[i]
	}
	return nil
}
