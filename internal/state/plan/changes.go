package plan

import (
	"slices"

	"github.com/slipway/slipway/pkg/infradriver"
)

// Step is one thing that a phase has left to do. Its wording is only ever shown.
type Step struct {
	Phase string
	// Node is a label, and empty for the cluster as a whole.
	Node, What string
	Kind       Kind
}

// Kind says what a Step is to the plan.
type Kind int

// The values of Kind.
const (
	// Alter is a change, which the plan lists under its node.
	Alter Kind = iota
	// Wait changes nothing.
	Wait
	// Implied is a change that the plan tells of in its own words.
	Implied
)

// Change is what a run does to one node, or to the cluster as a whole.
type Change struct {
	Action Action
	Node   string
	Steps  []string
}

// Action sums a Change up in a word.
type Action string

// The values of Action, which package processor explains.
const (
	ActionAdd     Action = "add"
	ActionRemove  Action = "remove"
	ActionUpgrade Action = "upgrade"
	ActionRepair  Action = "repair"
	ActionUpdate  Action = "update"
	ActionSkip    Action = "skip"
)

// Changes sums the plan up, with what the phases have left. later tells of the upgrades that follow this run.
func (p *Plan) Changes(left []Step, later []string) []Change {
	byNode := map[string][]string{}
	for _, step := range left {
		if step.Kind == Alter && step.What != "" && !p.Asleep {
			byNode[step.Node] = append(byNode[step.Node], step.What)
		}
	}
	members := p.Members()
	whole := Change{Action: ActionUpdate}
	for _, arch := range p.Fetch {
		whole.Steps = append(whole.Steps, "fetch "+p.BaseImage.Name+" for "+arch)
	}
	switch whole.Steps = append(whole.Steps, byNode[""]...); {
	case p.Asleep:
		whole.Action, whole.Steps = ActionRepair, append(whole.Steps, "make the rest of the plan once a master runs")
	case p.AwaitsAPI:
		whole.Action, whole.Steps = ActionRepair, append(whole.Steps, "wait until the API answers, and restore what it lacks")
	case !slices.ContainsFunc(members, (*Node).Started):
		whole.Action = ActionAdd
	}
	changes := []Change{whole}
	// The containers get their addresses only when they are made.
	growing := slices.ContainsFunc(members, func(n *Node) bool { return n.Intent == Add && n.Power == infradriver.Absent })
	shrinking := len(p.With(Remove)) > 0
	for _, node := range members {
		change := p.changeOf(node, byNode[node.Label()], shrinking)
		if growing && node.Err == nil && node.Started() && !p.Asleep {
			change.Steps = append(change.Steps, "learn the new nodes' addresses")
		}
		changes = append(changes, change)
	}
	for _, node := range p.Nodes {
		changes = append(changes, p.removalOf(node))
	}
	changes = append(changes, Change{Action: ActionUpgrade, Steps: later})
	order := []Action{ActionAdd, ActionRemove, ActionUpgrade, ActionRepair, ActionUpdate, ActionSkip}
	slices.SortStableFunc(changes, func(a, b Change) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	return slices.DeleteFunc(changes, func(c Change) bool { return len(c.Steps) == 0 })
}

func (p *Plan) changeOf(node *Node, left []string, shrinking bool) Change {
	change := Change{Action: ActionRepair, Node: node.Label()}
	if node.Intent == Replace {
		change.Steps = append(change.Steps, "forget the master that was here")
	}
	if node.Loss != "" {
		change.Steps = append(change.Steps, "set etcd's data aside and join etcd again, since "+string(node.Loss))
	}
	if node.Power == infradriver.Absent {
		change.Steps = append(change.Steps, "create the container")
	}
	change.Steps = slices.Concat(change.Steps, PortSteps(node.Node), left)
	follows := p.Revised || node.GetsOtherPorts() || shrinking || node.Upgrade != nil || (node == p.Leader && p.Record.Rollout != nil)
	switch {
	case node.Err != nil:
		change.Action, change.Steps = ActionSkip, []string{"leave it as it is, since it cannot be reached"}
	case node.Power == infradriver.Stopped:
		change.Steps = append(PortSteps(node.Node), "start the container", "restore what it lacks")
	case node.Intent == Add:
		change.Action = ActionAdd
	case node.Upgrade.ChangesPrograms():
		change.Action = ActionUpgrade
	case node.Loss != "" || node.RecordErr != nil || node.CAErr != nil:
	case node.Upgrade != nil && len(node.Upgrade.Missing) > 0: // a lost static pod is repaired in a turn too
	case node.Started() && follows && len(node.Inventory.Drift(node.Facts, nil)) == 0:
		change.Action = ActionUpdate
	}
	return change
}

// removalOf has no steps for a node that stays.
func (p *Plan) removalOf(node *Node) Change {
	var lost []string
	for _, volume := range p.VolumesOn(node.Name) {
		if volume.Wanted() {
			lost = append(lost, "lose the data of "+volume.String())
		}
	}
	switch {
	case node.RemoveLater:
		return Change{ActionRemove, node.Name, append([]string{"in a second pass, once a master that stays is up"}, lost...)}
	case node.Intent == Forget:
		return Change{ActionRemove, node.Name, slices.Concat([]string{"drain"}, lost, []string{"delete the Node, which the record lacks"})}
	case node.Intent != Remove:
		return Change{}
	}
	var steps []string
	if recorded, _ := p.Record.Node(node.Name); node.Installed() && !recorded.Leaving {
		steps = append(steps, "drain")
	}
	if node.Host.IsMaster() && p.Kubeadm.ExternalEtcd() == nil {
		steps = append(steps, "leave etcd")
	}
	switch {
	case node.Disposable && node.Power != infradriver.Absent:
		steps = append(steps, "destroy the container")
	case node.Installed():
		steps = append(steps, "clean the host")
	case !node.Disposable && node.Facts == nil:
		steps = append(steps, "leave the host as it is, since it cannot be reached")
	}
	return Change{ActionRemove, node.Label(), slices.Concat(steps, []string{"delete the Node"}, lost)}
}
