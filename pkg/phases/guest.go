package phases

import (
	"github.com/slipway/slipway/internal/apps/guest"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Guest runs the commands of each application image on a master, in order. An image runs again only if it,
// its variables or its Configs have changed, or if it failed. A worker that has failed does not hold it back.
func Guest() Phase {
	return doing(guest.Steps, Phase{
		Name:     "Guest",
		Nodes:    func(task *Task) bool { return Leader(task) && len(task.inner().State().Applications()) > 0 },
		Start:    AfterAll,
		PreHooks: []clusterfile.Action{clusterfile.PreGuest},
	})
}
