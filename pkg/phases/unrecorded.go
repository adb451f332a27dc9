package phases

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// planUnrecorded finds the Nodes that neither the record nor the Clusterfile has, and that are to go.
func planUnrecorded(ctx context.Context, task *run.Task, previous *records.Record) error {
	state := task.Cluster()
	if previous == nil || !state.Leader.Serving(ctx) {
		return nil
	}
	nodes, err := state.API.Nodes(ctx)
	for _, node := range previous.Unrecorded(nodes) {
		switch {
		case slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Name() == node.Name }):
		case slices.Contains(state.Departing(), node.Name):
		// Once Preflight has made or started machines, the moment to ask is past.
		case state.Removal.Takes(node) && state.Created:
			state.Removal.Postponed = append(state.Removal.Postponed, node.Name)
		case state.Removal.Takes(node):
			state.Removal.Unrecorded = append(state.Removal.Unrecorded, node)
		default:
			task.Warn("the Node " + node.Name + " is neither in the cluster's record nor in the Clusterfile; it is kept, unless you pass --prune")
		}
	}
	return err
}

// unrecordedRemovals removes the unrecorded Nodes that are still there, and for which goes is true.
func unrecordedRemovals(task *run.Task, goes func(*corev1.Node) bool) (work chores) {
	for _, node := range task.Cluster().Removal.Unrecorded {
		work.add("remove "+node.Name, func(ctx context.Context) error {
			found, err := task.Cluster().API.Node(ctx, node.Name)
			if err != nil || found == nil || !goes(found) {
				return err
			}
			return removeUnrecorded(ctx, task, node)
		})
	}
	return work
}

// removeUnrecorded takes the work off a Node whose machine Slipway does not know, and keeps it from returning.
func removeUnrecorded(ctx context.Context, task *run.Task, node records.Node) error {
	state := task.Cluster()
	if err := drainNode(ctx, task, node.Name); err != nil {
		return err
	}
	if err := requireAgreedVolumes(ctx, state, node.Name); err != nil {
		return err
	}
	node.Uncleaned = true
	if err := state.SaveRecord(ctx, task, func(record *records.Record) { record.Remember(node) }); err != nil {
		return err
	}
	if err := refuseRemovedNodes(ctx, task); err != nil {
		return err
	}
	if err := leaveEtcd(ctx, task, &run.Member{Machine: &infradriver.Machine{Host: clusterfile.Host{Name: node.Name, Roles: node.Roles}}}); err != nil {
		return err
	}
	// Only its Node leads a later run to these, so that goes last.
	if err := state.API.ForgetPods(ctx, node.Name); err != nil {
		return err
	}
	if err := deleteVolumes(ctx, task, volumeIDs(state, node.Name)); err != nil {
		return err
	}
	warnUncleaned(task, node.Name+" is not in the cluster's record", node.IsMaster())
	return state.API.ForgetNode(ctx, node.Name)
}

// refuseRemoved keeps the API's list of the nodes that may not register as the record has it.
func refuseRemoved() step {
	return step{name: "update the list of removed nodes", do: refuseRemovedNodes, left: func(ctx context.Context, task *run.Task) (bool, error) {
		state := task.Cluster()
		if len(state.Record.Removed)+len(state.Leaving) == 0 || !serving(ctx, task) {
			return false, nil
		}
		current, err := state.API.Refuses(ctx, state.SavedRecord().Refused())
		return !current, err
	}}
}

func refuseRemovedNodes(ctx context.Context, task *run.Task) error {
	return task.Cluster().API.RefuseNodes(ctx, task.Cluster().SavedRecord().Refused())
}
