package phases

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// requireSuccessors fails unless all has gone well so far, and every node that stays has joined.
func requireSuccessors(ctx context.Context, state *run.Cluster) error {
	if failed := state.Failed.Load(); failed != nil {
		return fmt.Errorf("it stays, because %s has failed", *failed)
	}
	nodes, err := state.API.Nodes(ctx)
	if err != nil {
		return err
	}
	registered := map[string]bool{}
	for _, node := range nodes {
		registered[node.Name] = kube.Registered(&node)
	}
	for _, staying := range state.Members {
		if !registered[staying.Name()] || (staying.Host.IsMaster() && staying.Err == nil && !staying.Established() && !staying.Serving(ctx)) {
			return fmt.Errorf("it stays until %s has joined", staying.Name())
		}
	}
	return nil
}

// requireAgreedVolumes fails if a node has gained data since the plan, in which the user saw what would go.
func requireAgreedVolumes(ctx context.Context, state *run.Cluster, node string) error {
	volumes, err := volumesLostWith(ctx, state, state.Record, state.Departing())
	for _, volume := range volumes {
		agreed := slices.ContainsFunc(state.Removal.Volumes, func(v storage.Volume) bool { return v.ID() == volume.ID() })
		if volume.IsOn(node) && volume.Wanted() && !agreed {
			return fmt.Errorf("it stays, because it now has the only copy of %s, which was not in the plan: run this again", volume)
		}
	}
	return err
}

// checkStandIns refuses to drain the last workers that run, in favour of ones that are down.
func checkStandIns(state *run.Cluster, previous *records.Record) (problems run.Problems) {
	works := func(m *run.Member) bool { return m.Host.IsWorker() && !m.Skipped }
	down := slices.IndexFunc(state.Members, func(m *run.Member) bool { return m.Host.IsWorker() && m.Skipped })
	if state.Removal.Force || down < 0 || slices.ContainsFunc(state.Members, works) {
		return nil
	}
	for _, member := range state.Leaving {
		if recorded, _ := previous.Node(member.Name()); works(member) && isOurs(previous, member) && !recorded.Leaving {
			problems.Addf(member.Label(), "no worker that runs could take this node's pods: bring back %s, remove that too, or pass --force", state.Members[down].Label())
		}
	}
	return problems
}
