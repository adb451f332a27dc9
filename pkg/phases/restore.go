package phases

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/operations/backup/backupfile"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	installName = "Install"
	stageName   = "Stage"
	markName    = "Mark"
)

// restoration is what the phases of Restore share.
type restoration struct {
	archive *backupfile.Archive
	scratch string
	confirm func(context.Context, []clusterfile.Host) error

	// replaced are the hosts that hold a cluster of this name, and live is its record, if it has one.
	live     *records.Record
	replaced []clusterfile.Host
	// database is the snapshot, made ready for the first master.
	database infradriver.File

	// generation is the highest of any record seen. Facts are gathered concurrently.
	mutex      sync.Mutex
	generation int64
}

// Restore is the first half of `restore`, which package processor runs: it takes every node out of
// its cluster, and brings the first master up on a backup. The rest is an apply's work. scratch is
// a local file that it may write, and confirm is shown the hosts whose cluster would be replaced.
//
// Nothing is destroyed until every master's record says Restoring, which keeps apply away, nor, if
// the first master has data, until the snapshot is on its disk too.
func (b builtin) Restore(archive *backupfile.Archive, scratch string, confirm func(context.Context, []clusterfile.Host) error) []Phase {
	r := &restoration{archive: archive, scratch: scratch, confirm: confirm, generation: archive.Record.Generation}
	// New nodes go first, so that none can fail once the live cluster is gone. Their masters get the mark with it.
	install := b.Bootstrap()
	install.Name, install.Nodes = installName, func(t *Task) bool { return !t.inner().Member().Installed(t.Clusterfile().Metadata.Name) }
	mark := Phase{
		Name: markName, Nodes: func(t *Task) bool { return t.Host().IsMaster() },
		Waits: append(hookNames(clusterfile.PreInstall, clusterfile.PreScaleUp, clusterfile.PreInitHost), stageName, installName),
	}
	return withoutUpgrades([]Phase{
		b.Check(),
		{Name: "Find", Left: r.find},
		r.preflight(b.Preflight()),
		b.Hooks(clusterfile.PreInstall),
		b.Hooks(clusterfile.PreScaleUp),
		b.Hooks(clusterfile.PreInitHost),
		withChores(Phase{Name: stageName, Nodes: func(t *Task) bool { return leads(t) && r.replaces(t) && !r.archive.ExternalEtcd }}, r.stage),
		install,
		withChores(mark, markRestoring),
		withChores(Phase{Name: "Clear", Waits: []string{markName}, Nodes: r.replaces}, clearNode),
		withChores(Phase{Name: "Survey"}, r.lookAgain),
		b.Bootstrap(),
		b.Patch(),
		withChores(Phase{Name: "Restore", Nodes: leads}, r.revive),
		withChores(Phase{Name: "Record"}, unmarkRestoring),
	})
}

func (r *restoration) replaces(task *Task) bool {
	return slices.ContainsFunc(r.replaced, func(host clusterfile.Host) bool { return host.String() == task.Host().String() })
}

// lookAgain replaces the foreseen facts with real ones.
func (r *restoration) lookAgain(_ context.Context, task *run.Task) (work chores, _ error) {
	state := task.Cluster()
	work.add("look at the nodes again", func(ctx context.Context) error {
		asked, err := runQuestions(ctx, task)
		if err != nil {
			return err
		}
		for _, member := range state.Members {
			member.Facts = nil
		}
		state.Foresee, state.Authority = nil, r.archive.Authority
		if err := state.Gather(ctx, task, asked); err != nil {
			return err
		}
		var problems run.Problems
		for _, member := range state.Members {
			problems.Add(member.Label(), member.Err)
		}
		return problems.Err()
	})
	return work, nil
}
