package plan

import (
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// checkRemovals refuses removals that would cost the cluster more than those nodes.
func checkRemovals(p *planner) (problems problem.List) {
	for _, node := range p.Members() {
		if recorded, _ := p.previous.Node(node.Name); recorded.Leaving && !node.RemoveLater {
			problems.Addf(node.Label(), "this node is half removed: finish that with `slipway scale-down`, and then add it again")
		}
	}
	for _, node := range p.With(Replace) {
		if !p.mustBeDead(node) {
			problems.Addf(node.Label(), "this master has lost %s, but not its place in the cluster: remove it with `slipway scale-down`, and add it again", install.KubeletConfig)
		} else if node.MayStillRun() {
			problems.Addf(node.Label(), "a master of this name still runs elsewhere: check the address or the container engine")
		}
	}
	leavingEtcd := p.With(Remove, Replace, Rejoin)
	if len(leavingEtcd) == 0 {
		return problems
	} else if !p.snap.API.Answers {
		problems.Addf("", "nodes can be removed, and masters joined again, only while the API answers: bring most masters back first")
		return problems
	}
	for _, node := range p.With(Remove) {
		pending := p.previous.PendingOn(node.Name, clusterfile.PostCleanHost)
		if len(pending) > 0 && node.Facts == nil && node.Power != infradriver.Absent && !p.request.Force {
			problems.Addf(node.Label(), "the node cannot run its hook %s: bring it back, or pass --force", pending[0].Hook)
		}
		if p.mustBeDead(node) && node.MayStillRun() {
			problems.Add(node.Label(), errors.Join(node.Err, errors.New("the node still runs, and cannot be cleaned from here: make it reachable, switch it off, or pass --force")))
		}
	}
	problems.Add("", p.checkQuorum(leavingEtcd))
	return problems
}

// mustBeDead reports whether the plan takes a node's kubelet to have ended, with no word from the machine that it ran on.
func (p *planner) mustBeDead(node *Node) bool {
	if node.Intent == Replace {
		return !node.Has(snapshot.KubeletConf) && !node.Has(staticpod.Etcd.Manifest())
	}
	recorded, _ := p.previous.Node(node.Name)
	return node.Intent == Remove && !node.IsNodeOf(p.previous) && node.Power != infradriver.Stopped && !p.request.Force && (!recorded.Leaving || !node.Clean())
}

func (p *planner) checkQuorum(leaving []*Node) error {
	switch observed := p.snap.Etcd; {
	case !slices.ContainsFunc(leaving, func(n *Node) bool { return n.Host.IsMaster() }):
		return nil
	case !observed.Listed:
		return errors.New("etcd's members are not known")
	case observed.Members == nil:
		return observed.Err
	}
	return etcd.CheckRemoval(p.snap.Etcd.Members, EtcdMemberOf(p.previous, names(leaving)...))
}

// EtcdMemberOf returns a test for the etcd members of the named nodes.
func EtcdMemberOf(record *records.Record, names ...string) func(etcd.Member) bool {
	return func(member etcd.Member) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			recorded, _ := record.Node(name)
			return member.IsOn(name, recorded.Addresses)
		})
	}
}

// checkStandIns refuses to drain the last workers that run, in favour of ones that are down.
func checkStandIns(p *planner) (problems problem.List) {
	staying := slices.DeleteFunc(p.Members(), func(n *Node) bool { return !n.Host.IsWorker() })
	if p.request.Force || len(staying) == 0 || slices.ContainsFunc(staying, func(n *Node) bool { return n.Intent != Skip }) {
		return nil
	}
	for _, node := range p.With(Remove) {
		if recorded, _ := p.previous.Node(node.Name); node.Host.IsWorker() && node.IsNodeOf(p.previous) && !recorded.Leaving {
			problems.Addf(node.Label(), "no worker that runs could take this node's pods: bring back %s, remove that too, or pass --force", staying[0].Label())
		}
	}
	return problems
}

// planVolumes refuses a removal that would take data with it, unless that loss was asked for.
func (p *planner) planVolumes() (problems problem.List) {
	going := slices.Concat(p.Departing(), p.Postponed())
	if p.request.Agreed != nil {
		p.Volumes = p.request.Agreed.Volumes
		return nil
	} else if len(going) == 0 || !p.snap.API.Answers { // without the API, this pass removes nothing
		return nil
	}
	var err error
	p.Volumes, err = p.snap.LostWith(going)
	if problems.Add("", err); p.request.DeleteVolumes {
		return problems
	}
	for _, volume := range p.Volumes {
		// An earlier run may have had the user's word for it.
		if recorded, _ := p.previous.Node(volume.Nodes[0]); volume.Wanted() && !slices.Contains(recorded.Volumes, volume.ID()) {
			problems.Addf(volume.Nodes[0], "this node has the only copy of %s: move that data away and delete it here, or pass --delete-volumes to lose it", volume)
		}
	}
	return problems
}
