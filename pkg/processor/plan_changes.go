package processor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Change is what a run does to one node.
type Change struct {
	Action Action `json:"action"`
	// Node is empty for the cluster as a whole.
	Node  string   `json:"node"`
	Steps []string `json:"steps"`
}

// Action sums a Change up in a word. Later releases may add more.
type Action string

// The values of Action, in the order in which a plan lists them.
const (
	ActionAdd    Action = "add"
	ActionRemove Action = "remove"
	// ActionUpgrade is for a node that gets another version of Kubernetes.
	ActionUpgrade Action = "upgrade"
	// ActionRepair is for a node that has strayed from what was last applied.
	ActionRepair Action = "repair"
	// ActionUpdate is for a node that follows a change of the Clusterfile, or of the other nodes.
	ActionUpdate Action = "update"
	// ActionSkip is for a node that cannot be reached.
	ActionSkip Action = "skip"
)

// summarize turns what the phases have left into one change for each node that has any.
func summarize(ctx context.Context, state *run.Cluster, work []Work) []Change {
	byNode, waitsForAPI := map[string][]Work{}, false
	for _, each := range work {
		switch {
		case strings.HasPrefix(each.What, "wait "):
			waitsForAPI = waitsForAPI || each.Phase == "Init"
		case !saidOfItsNode(each):
			byNode[each.Node] = append(byNode[each.Node], each)
		}
	}
	changes := []Change{}
	add := func(change Change) {
		if len(change.Steps) > 0 {
			changes = append(changes, change)
		}
	}
	whole := Change{Action: ActionUpdate, Steps: stepsOf(byNode[""])}
	switch {
	case state.Asleep():
		whole = Change{Action: ActionRepair, Steps: append(whole.Steps, "make the rest of the plan once a master runs")}
	case waitsForAPI && state.Leader.Established():
		whole = Change{Action: ActionRepair, Steps: append(whole.Steps, "wait until the API answers, and restore what it lacks")}
	case !slices.ContainsFunc(state.Members, (*run.Member).Started):
		whole.Action = ActionAdd
	}
	add(whole)

	joined := joinedBefore(ctx, state)
	// The containers get their addresses only when they are made.
	growing := slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.State == infradriver.Absent && !joined(m) })
	for _, member := range state.Members {
		change := changeOf(state, member, byNode[member.Label()], joined(member))
		if growing && member.Err == nil && member.Started() && !state.Asleep() {
			change.Steps = append(change.Steps, "learn the new nodes' addresses")
		}
		add(change)
	}
	for _, member := range state.Leaving {
		add(Change{Action: ActionRemove, Node: member.Label(), Steps: removalSteps(state, member)})
	}
	for _, node := range state.Removal.Unrecorded {
		add(Change{Action: ActionRemove, Node: node.Name, Steps: slices.Concat([]string{"drain"}, volumeSteps(state, node.Name), []string{"delete the Node, which the record lacks"})})
	}
	for _, name := range state.Removal.Postponed {
		add(Change{Action: ActionRemove, Node: name, Steps: append([]string{"in a second pass, once a master that stays is up"}, volumeSteps(state, name)...)})
	}
	add(Change{Action: ActionUpgrade, Steps: state.LaterUpgrades})
	order := []Action{ActionAdd, ActionRemove, ActionUpgrade, ActionRepair, ActionUpdate, ActionSkip}
	slices.SortStableFunc(changes, func(a, b Change) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	return changes
}

// saidOfItsNode finds the work that is done from elsewhere, and that a plan lists under the node it is done to.
func saidOfItsNode(work Work) bool {
	verb, _, _ := strings.Cut(work.What, " ")
	return work.Phase == "RejoinEtcd" || work.Phase == "Evict" || work.Phase == "Leave" || (work.Phase == preflightName && verb != "fetch")
}

func stepsOf(work []Work) (steps []string) {
	for _, each := range work {
		steps = append(steps, each.What)
	}
	return steps
}

// joinedBefore returns a test for the nodes that have been part of the cluster, whatever they hold now.
func joinedBefore(ctx context.Context, state *run.Cluster) func(*run.Member) bool {
	var nodes []corev1.Node
	if slices.ContainsFunc(state.Members, func(m *run.Member) bool { return !m.Started() }) && state.Leader != nil && state.Leader.Serving(ctx) {
		nodes, _ = state.API.Nodes(ctx) // at worst a wiped node is said to be added
	}
	return func(member *run.Member) bool {
		return member.Started() || slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Name == member.Name() && kube.Registered(&node) })
	}
}

func changeOf(state *run.Cluster, member *run.Member, work []Work, joined bool) Change {
	change := Change{Action: ActionRepair, Node: member.Label()}
	if state.Asleep() {
		work = nil
	}
	if slices.Contains(state.Wiped, member) {
		change.Steps = append(change.Steps, "forget the master that was here")
	}
	if member.Loss != "" {
		change.Steps = append(change.Steps, "set etcd's data aside and join etcd again, since "+string(member.Loss))
	}
	if member.State == infradriver.Absent {
		change.Steps = append(change.Steps, "create the container")
	}
	inventory, _ := member.Inventory(state.File.Metadata.Name)
	if inventory.Cluster == "" {
		work = asOneInstall(state, work)
	}
	change.Steps = append(change.Steps, stepsOf(work)...)
	rolling := slices.DeleteFunc(slices.Clone(work), func(w Work) bool { return !strings.HasPrefix(w.Phase, "Upgrade") })
	switch {
	case member.Err != nil:
		change.Action, change.Steps = ActionSkip, []string{"leave it as it is, since it cannot be reached"}
	case member.State == infradriver.Stopped:
		change.Steps = []string{"start the container", "restore what it lacks"}
	case !joined:
		change.Action = ActionAdd
	case slices.ContainsFunc(rolling, func(w Work) bool { return strings.HasPrefix(w.What, "upgrade ") }):
		change.Action = ActionUpgrade
	case member.Loss != "" || member.RecordErr != nil || member.CAErr != nil:
	case member.Roll != nil && len(member.Roll.Missing) > 0: // a lost static pod is repaired in a turn too
	case member.Started() && (state.Revised || len(state.Leaving)+len(rolling) > 0) && len(inventory.Drift(member.Facts, nil)) == 0:
		change.Action = ActionUpdate
	}
	return change
}

// asOneInstall puts a single line in the place of all the files, units and images that a bare host lacks.
func asOneInstall(state *run.Cluster, work []Work) []Work {
	work = slices.Clone(work)
	for i := range work {
		if work[i].Phase == "Bootstrap" {
			work[i].What = "install " + state.Bases.Summary().Name
		}
	}
	return slices.CompactFunc(work, func(a, b Work) bool { return a == b && a.Phase == "Bootstrap" })
}

func removalSteps(state *run.Cluster, member *run.Member) (steps []string) {
	installed := member.Installed(state.File.Metadata.Name)
	if recorded, _ := state.Record.Node(member.Name()); installed && !recorded.Leaving {
		steps = append(steps, "drain")
	}
	if member.Host.IsMaster() && state.Kubeadm.ExternalEtcd() == nil {
		steps = append(steps, "leave etcd")
	}
	if member.Disposable && member.State != infradriver.Absent {
		steps = append(steps, "destroy the container")
	} else if installed {
		steps = append(steps, "clean the host")
	}
	if !member.Disposable && member.Facts == nil {
		steps = append(steps, "leave the host as it is, since it cannot be reached")
	}
	return slices.Concat(steps, []string{"delete the Node"}, volumeSteps(state, member.Name()))
}

func volumeSteps(state *run.Cluster, node string) (steps []string) {
	for _, volume := range state.Removal.VolumesOn(node) {
		if volume.Wanted() {
			steps = append(steps, "lose the data of "+volume.String())
		}
	}
	return steps
}
