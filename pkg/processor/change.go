package processor

import "github.com/slipway/slipway/internal/state/plan"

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
	// ActionRepair is for a node that has drifted from what was last applied.
	ActionRepair Action = "repair"
	// ActionUpdate is for a node that follows a change of the Clusterfile, or of the other nodes.
	ActionUpdate Action = "update"
	// ActionSkip is for a node that cannot be reached.
	ActionSkip Action = "skip"
)

func changesOf(planned []plan.Change) []Change {
	changes := []Change{}
	for _, change := range planned {
		changes = append(changes, Change{Action(change.Action), change.Node, change.Steps})
	}
	return changes
}

func workOf(left []plan.Step) []Work {
	work := []Work{}
	for _, step := range left {
		work = append(work, Work{step.Phase, step.Node, step.What})
	}
	return work
}
