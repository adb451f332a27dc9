package phases

import (
	"github.com/slipway/slipway/internal/apps/guest"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Guest removes the applications that are to go, runs the commands of the others on a master, in order, and waits
// until what they have made is ready. An image runs again only if it, its variables or its Configs have changed,
// if it failed, or if it has lost an object. A worker that has failed does not hold it back.
func Guest() Phase {
	return doing(guest.Steps, Phase{
		Name:     "Guest",
		Nodes:    func(task *Task) bool { return Leader(task) && guest.Concerns(task.inner().State()) },
		Start:    AfterAll,
		Always:   true,
		PreHooks: []clusterfile.Action{clusterfile.PreGuest},
	})
}
