package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// discover finds the cluster's record, and all the nodes in it.
func discover(ctx context.Context, task *run.Task, asked facts.Questions) (*cluster.Record, error) {
	state := task.Cluster()
	found, err := state.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if state.Basis != nil && (found == nil || found.Clusterfile != state.Basis.Clusterfile) {
		return nil, errors.New("another run has changed the cluster meanwhile: run this again")
	}
	if state.Previous, err = withoutAbandoned(ctx, task, found); err != nil {
		return nil, err
	}
	if more, err := completeRoster(ctx, task, state.Previous, asked); err != nil || !more {
		return state.Previous, err
	}
	again, err := state.Discover(ctx)
	if err == nil && again != nil && again.Generation > found.Generation {
		err = errors.New("a master that the Clusterfile lacks has a newer record: get the current Clusterfile with `slipway status -o clusterfile`")
	}
	return state.Previous, err
}

// completeRoster brings the nodes that the record has, and the Clusterfile lacks, into the run: as
// Members if they are kept, and otherwise as Leaving. It reports whether there were any.
func completeRoster(ctx context.Context, task *run.Task, previous *cluster.Record, asked facts.Questions) (bool, error) {
	state := task.Cluster()
	if previous == nil || !state.Leader.Started() {
		return false, nil
	}
	unlisted := slices.DeleteFunc(slices.Clone(previous.Nodes), func(node cluster.RecordNode) bool {
		return slices.ContainsFunc(slices.Concat(state.Members, state.Leaving), func(m *run.Member) bool { return m.Name() == node.Name })
	})
	if len(unlisted) == 0 {
		return false, nil
	}
	recorded, err := clusterfile.Load(strings.NewReader(previous.Clusterfile), clusterfile.LoadOptions{Filename: "the cluster's record"})
	if err != nil {
		return false, err
	}
	// Some master must stay to take over. If none has joined yet, the removals are for another pass.
	canRemove := slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Host.IsMaster() && m.Established() }) ||
		slices.ContainsFunc(unlisted, func(n cluster.RecordNode) bool { return n.IsMaster() && !state.Removal.Takes(n) })
	var kept, leaving []cluster.RecordNode
	for _, node := range unlisted {
		switch {
		case state.Removal.Takes(node) && canRemove:
			leaving = append(leaving, node)
		case state.Removal.Takes(node):
			kept, state.Removal.Postponed = append(kept, node), true
		default:
			kept = append(kept, node)
			task.Warn("node " + node.Name + " is in the cluster but not in the Clusterfile; it is kept, unless you pass --prune")
		}
	}
	among := func(nodes []cluster.RecordNode) func(clusterfile.Host) bool {
		return func(host clusterfile.Host) bool {
			return slices.ContainsFunc(nodes, func(node cluster.RecordNode) bool { return node.Is(host) })
		}
	}
	state.File = state.File.With(recorded, among(kept))
	state.Roster = state.File.With(recorded, among(leaving))
	if err := state.Open(ctx); err != nil {
		return false, err
	}
	for _, member := range state.Members {
		if state.Created && member.Err == nil && member.State != infradriver.Running {
			member.Err = fmt.Errorf("%w: the node is %s; run apply again", infradriver.ErrUnreachable, member.State)
		}
	}
	return true, state.Gather(ctx, task, asked)
}
