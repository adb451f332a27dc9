package remove

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

// forget takes the work off a Node that the record lacks, and keeps it from returning. It does so if the Node is still there, and due.
func forget(ctx context.Context, task *run.Task, member *run.Member, due func(*corev1.Node) bool) error {
	state := task.State()
	object, err := state.API.Node(ctx, member.Name)
	if err != nil || object == nil || !due(object) {
		return err
	}
	if err := guard.Drain(ctx, task, member); err != nil {
		return err
	}
	node := state.Record().Unrecorded([]corev1.Node{*object})[0]
	node.Uncleaned = true
	if err := task.UpdateRecord(ctx, func(record *records.Record) { record.Remember(node) }); err != nil {
		return err
	}
	if err := refuseRemovedNodes(ctx, task); err != nil {
		return err
	}
	if err := guard.RemoveEtcdMember(ctx, task, member); err != nil {
		return err
	}
	task.Warn(plan.Uncleaned(node.Name+" is not in the cluster's record", node.IsMaster()))
	return guard.DeleteNode(ctx, task, member, func() error { return guard.DeleteVolumes(ctx, task, member, volumeIDs(state, node.Name)) })
}
