package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// discover finds the cluster's record, and all the nodes in it.
func discover(ctx context.Context, task *run.Task, asked facts.Questions) (*records.Record, error) {
	state := task.Cluster()
	found, err := state.Discover(ctx)
	if err == nil && (state.Basis != nil || state.Removal.All || len(state.LostMasters()) > 0) {
		found, err = state.AwaitMasters(ctx, task, found, true)
	}
	if err != nil {
		return nil, err
	}
	if found == nil || found.Restoring {
		if err := state.CheckData(found); err != nil {
			return nil, err
		}
	}
	if state.Basis != nil && (found == nil || found.Clusterfile != state.Basis.Clusterfile) {
		return nil, errors.New("another run has changed the cluster meanwhile: run this again")
	}
	previous, err := withoutAbandoned(ctx, task, found)
	if err != nil {
		return nil, err
	}
	if more, err := completeRoster(ctx, task, previous, asked); err != nil || !more {
		return previous, err
	}
	again, err := state.Discover(ctx)
	if err == nil && again != nil && again.Generation > found.Generation {
		err = errors.New("a master that the Clusterfile lacks has a newer record: get the current Clusterfile with `slipway status -o clusterfile`")
	}
	return previous, err
}

// completeRoster brings the nodes that the record has, and the Clusterfile lacks, into the run: as
// Members if they are kept, and otherwise as Leaving. It reports whether there were any.
func completeRoster(ctx context.Context, task *run.Task, previous *records.Record, asked facts.Questions) (bool, error) {
	state := task.Cluster()
	if previous == nil || !state.Leader.Started() {
		return false, nil
	}
	unlisted := slices.DeleteFunc(slices.Clone(previous.Nodes), func(node records.Node) bool {
		return slices.ContainsFunc(state.All(), func(m *run.Member) bool {
			return m.Name() == node.Name && (m.Kept || !slices.Contains(state.Strays, m))
		})
	})
	if len(unlisted) == 0 {
		return false, nil
	}
	recorded, err := previous.Applied()
	if err != nil {
		return false, err
	}
	// Some master must stay to take over. If none has joined yet, the removals are for another pass.
	canRemove := slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Host.IsMaster() && m.Established() }) ||
		slices.ContainsFunc(unlisted, func(n records.Node) bool { return n.IsMaster() && !state.Removal.Takes(n) })
	canRemove = canRemove && !downForUpgrade(ctx, state)
	var kept, leaving []records.Node
	for _, node := range unlisted {
		switch {
		case slices.ContainsFunc(state.File.Hosts(), node.Is):
			return false, fmt.Errorf("node %s was at %s, where another answers now: remove it first, with `slipway scale-down`", node.Name, node.SSH.Address)
		// Once Preflight has made machines, the moment to ask is past.
		case state.Removal.Takes(node) && canRemove && !state.Created:
			leaving = append(leaving, node)
		case state.Removal.Takes(node):
			kept, state.Removal.Postponed = append(kept, node), append(state.Removal.Postponed, node.Name)
		default:
			kept = append(kept, node)
			task.Warn("node " + node.Name + " is in the cluster but not in the Clusterfile; it is kept, unless you pass --prune")
		}
	}
	among := func(nodes []records.Node) func(clusterfile.Host) bool {
		return func(host clusterfile.Host) bool {
			return slices.ContainsFunc(nodes, func(node records.Node) bool { return node.Is(host) })
		}
	}
	logins, listed := cmp.Or(state.Logins, state.File), len(state.File.Hosts())
	state.File = clusterfiles.With(state.File, recorded, logins, among(kept))
	state.Roster = clusterfiles.With(state.File, recorded, logins, among(leaving))
	if err := state.Open(ctx); err != nil {
		return false, err
	}
	// Whatever answers at its address, an unlisted node is the one in the record.
	for _, member := range slices.Concat(state.Members[listed:], state.Leaving) {
		member.Host.Name = unlisted[slices.IndexFunc(unlisted, func(node records.Node) bool { return node.Is(member.Host) })].Name
	}
	if err := state.Gather(ctx, task, asked); err != nil {
		return false, err
	}
	// Nothing is installed on a machine that the Clusterfile does not list, and none is waited for.
	members := slices.Clip(state.Members[:listed])
	for _, member := range state.Members[listed:] {
		if member.Kept = true; member.Err == nil && member.Started() && isOurs(previous, member) {
			members = append(members, member)
		} else {
			state.Strays = append(state.Strays, member)
			task.Warn("node " + member.Name() + " is down or wiped, and is left as it is")
		}
	}
	state.Members = members
	return true, nil
}
