package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Request is what a command asks for besides the Clusterfile.
type Request struct {
	// Prune lets all nodes go that the Clusterfile lacks, and Remove those of these names.
	Prune  bool
	Remove []string
	// Force passes over disruption budgets, and nodes that run but cannot be cleaned.
	Force        bool
	DrainTimeout time.Duration
	// DeleteVolumes lets data go that only the removed nodes have.
	DeleteVolumes bool
	// Needs, if it is not nil, says which nodes the command is about. Others may be out of reach.
	Needs func(name string) bool
	// Waived names the checks that the user does not want.
	Waived    []string
	SkipHooks bool
	// Forget has a reset pass over the hosts that are out of reach.
	Forget bool
	// Batch is how many workers are upgraded at once, or 0.
	Batch     int
	NoUpgrade bool

	// Rerun names applications that must run, and RemoveApps those that are to go. PruneApps lets leftovers go, and
	// the applications that the Clusterfile lacks.
	Rerun, RemoveApps []string
	PruneApps         bool
	// DropAddons lets the add-ons go that are off.
	DropAddons bool
	// NoWait waits for no application. AllApps repairs and waits for every one, and not only for those that run.
	NoWait, AllApps bool
	// Awaited names one more to wait for.
	Awaited string
	// FollowsUp says that an earlier pass of the same command has told the user what stays.
	FollowsUp bool

	// Command is remembered until the run ends well. Basis is the record from which the Clusterfile was made, if it was.
	Command *records.Request
	Basis   *records.Record
	// Logins, if it is not nil, has those of hosts that the Clusterfile lacks.
	Logins *clusterfile.Clusterfile
	// Seen are revisions of the cluster that the Clusterfile's author knows. Revert lets it undo later ones.
	Seen   history.Seen
	Revert bool
	// Backup is the one that the run restores.
	Backup *backupfile.Contents
	// NoVolumes sends none of its volumes. AppsHaveRun counts its applications as run, whatever their inputs are now.
	NoVolumes, AppsHaveRun bool
	// Agreed is the plan that the user has been shown, once machines have been made or started. No later plan destroys more.
	Agreed *Plan

	// Now is the time, and NewUID the one that a new cluster gets.
	Now    time.Time
	NewUID string
}

// takes reports whether a node is to go. One that has begun to goes in any run.
func (r Request) takes(node records.Node) bool {
	return r.Prune || node.Leaving || slices.Contains(r.Remove, node.Name)
}

// DrainLimit is how long a node may take to drain.
func (r Request) DrainLimit() time.Duration { return cmp.Or(r.DrainTimeout, 2*time.Minute) }

// Waivable returns nil if the check is waived, and otherwise names it in the error.
func (r Request) Waivable(check string, err error) error {
	if err == nil || slices.Contains(r.Waived, check) {
		return nil
	}
	return fmt.Errorf("%w [check: %s]", err, check)
}

// agreedTo returns the intent that the user has been shown for a node.
func (r Request) agreedTo(node *Node) Intent {
	if i := slices.IndexFunc(r.Agreed.Nodes, func(n *Node) bool { return n.Name == node.Name }); i >= 0 {
		return r.Agreed.Nodes[i].Intent
	}
	return ""
}
