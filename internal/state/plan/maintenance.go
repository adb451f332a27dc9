package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Named returns the nodes that a user means by names or addresses, in that order and each once.
func (p *Plan) Named(wanted []string) (nodes []*Node, _ error) {
	for _, text := range wanted {
		var found []*Node
		for _, node := range p.Members() {
			if recorded, _ := p.Record.Node(node.Name); recorded.Answers(text) {
				found = append(found, node)
			}
		}
		switch {
		case len(found) == 0:
			return nil, problem.Invalid{Err: fmt.Errorf("the cluster has no node %q: see `slipway status`", text)}
		case len(found) > 1:
			return nil, problem.Invalid{Err: fmt.Errorf("several nodes are at %s: name the node, or add its port", text)}
		case !slices.Contains(nodes, found[0]):
			nodes = append(nodes, found[0])
		}
	}
	return nodes, nil
}

// RebootOrder puts the masters first, and refuses nodes that could not be brought back.
func RebootOrder(nodes []*Node) ([]*Node, error) {
	var problems problem.List
	for _, node := range nodes {
		switch {
		case node.Host.Driver == clusterfile.DriverLocal:
			problems.Addf(node.Label(), "Slipway runs on this node: name the others, and reboot this one yourself between `slipway node drain` and `slipway node resume`")
		case node.Facts == nil:
			problems.Addf(node.Label(), "the node cannot be reached: bring it back, or name the others")
		case !node.Joined():
			problems.Addf(node.Label(), "the node has not joined: run `slipway apply`")
		}
	}
	masters := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return !n.Host.IsMaster() })
	return append(masters, slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return n.Host.IsMaster() })...), problems.Err()
}

// CheckAbsence returns an error if etcd would lose a majority without a master, where it has enough members to keep one.
func CheckAbsence(members []etcd.Member, master string) error {
	voters, healthy := etcd.Voters(members), 0
	var sick []string
	for _, member := range members {
		if member.Learner || member.Name == master {
			continue
		}
		if member.Err == nil {
			healthy++
		} else {
			sick = append(sick, member.String())
		}
	}
	if len(sick) > 0 && 2*healthy <= voters {
		return fmt.Errorf("etcd would have no majority without %s, since it is not healthy on %s: repair that first", master, strings.Join(sick, " and "))
	}
	return nil
}

// CheckCleanable returns an error unless a machine has what a node that has left the cluster keeps.
func CheckCleanable(snap *snapshot.Snapshot, node *snapshot.Node) error {
	name := cmp.Or(node.Inventory.Node, node.Name)
	_, member := snap.Record.Node(name)
	_, listed := snap.Record.NodeAt(node.Login())
	// A successor may have taken its name.
	succeeded := node.Facts != nil && slices.ContainsFunc(snap.Nodes, func(n *snapshot.Node) bool {
		return n.Name == name && n.IsNodeOf(snap.Record) && n.Facts.MachineID != node.Facts.MachineID
	})
	switch {
	case listed || (member && !succeeded):
		return fmt.Errorf("%s is a node of the cluster: remove it with `slipway scale-down`", name)
	case !member && snap.Object(name) != nil:
		return fmt.Errorf("the cluster has a Node %s: remove it with `slipway scale-down`", name)
	case node.Disposable:
		return nil
	case node.Facts == nil:
		return cmp.Or(node.Err, errors.New("the host cannot be reached"))
	case !node.Clean() && node.Inventory.UID != snap.Record.UID:
		return errors.New("the host belongs to another cluster: reset that one")
	}
	return nil
}

// MakeClean plans to wipe the snapshot's machine at an index. A host keeps its volumes, unless their loss is asked for.
func MakeClean(file *clusterfile.Clusterfile, snap *snapshot.Snapshot, at int, request Request) (*Plan, error) {
	made := KeepRecorded(file, snap)
	node := made.Nodes[at]
	if err := CheckCleanable(snap, node.Node); err != nil {
		return made, problem.List{{Node: node.Label(), Message: err.Error()}}
	} else if !node.Holds() {
		return made, nil
	}
	node.Intent, made.Volumes = Reset, slices.Concat(snap.Volumes.All, node.Disk.Unnamed)
	// What a container that does not run has on its disk cannot be seen.
	if wanted := slices.ContainsFunc(made.VolumesOn(node.Name), storage.Volume.Wanted); node.Disposable && !request.DeleteVolumes && (wanted || node.Facts == nil) {
		return made, fmt.Errorf("%s may have the only copy of volumes, which go with its container: pass --delete-volumes", node.Label())
	}
	return made, cmp.Or(snap.Volumes.Err, node.DiskErr)
}
