package bootstrap

import (
	"sync"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// upToDate has the members that Install has found, or made, as they should be.
type upToDate struct{ sync.Map }

// Behind names the nodes that stay in the cluster and may lack this run's files. For a plan, it
// names those that the run cannot work on.
func Behind(task *run.Task) (names []string) {
	for _, member := range task.State().Nodes {
		_, current := run.Shared[upToDate](task).Load(member)
		_, recorded := task.State().Record().Node(member.Name)
		if recorded && isBehind(member.Intent, current || (task.Planning() && member.Err == nil)) {
			names = append(names, member.Label())
		}
	}
	return names
}

func isBehind(intent plan.Intent, current bool) bool {
	return intent == plan.Skip || intent == plan.Ignore || (intent.TakesPart() && !current)
}
