package guard

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// Retire fails unless all has gone well so far, and every node that stays has joined.
func Retire(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.State()
	now := present(state, member)
	if err := Check(ActRetire, now); err != nil {
		return err
	}
	nodes, err := state.API.Nodes(ctx)
	if err != nil {
		return err
	}
	registered := map[string]bool{}
	for _, node := range nodes {
		registered[node.Name] = kube.Registered(&node)
	}
	for _, staying := range state.Members() {
		if !registered[staying.Name] || (staying.IsUsableMaster() && !staying.Established() && !staying.Serving(ctx)) {
			now.Unjoined = cmp.Or(now.Unjoined, staying.Name)
		}
	}
	return Check(ActRetire, now)
}

// Drain takes the pods off a node that goes. It looks at the volumes before and after: until the cordon, the node can gain one.
func Drain(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.State()
	check := func() error {
		now := present(state, member)
		volumes, err := state.Observer.LostWith(ctx, state.API, state.Record(), state.Plan.Departing())
		now.Volumes, now.Agreed = slices.DeleteFunc(volumes, func(v storage.Volume) bool { return !v.IsOn(member.Name) }), state.Plan.Volumes
		return cmp.Or(Check(ActDrain, now), err)
	}
	if err := check(); err != nil {
		return err
	}
	node, err := state.API.Node(ctx, member.Name)
	// Without a kubelet, no pod would ever be seen to end.
	if err != nil || !kube.Ready(node) || (member.Intent == plan.Remove && !member.RunsKubelet()) {
		return err
	}
	task.Step("drain " + member.Name)
	drain := kube.Drain{Force: state.Request.Force, Timeout: state.Request.DrainLimit(), Warn: task.Warn, Log: lines.Shared(task.Log)}
	if err := state.API.Drain(ctx, node, drain); err != nil {
		return err
	}
	return check()
}

// DeleteVolumes deletes those that went with a node. It passes over the IDs of mere folders.
func DeleteVolumes(ctx context.Context, task *run.Task, member *run.Member, ids []string) error {
	for _, id := range slices.DeleteFunc(slices.Clone(ids), path.IsAbs) {
		if err := Check(ActDeleteVolumes, present(task.State(), member)); err != nil {
			return err
		}
		name, uid, _ := strings.Cut(id, "/")
		task.Step("delete the volume " + name)
		if err := task.State().API.DeleteVolume(ctx, name, types.UID(uid)); err != nil {
			return err
		}
	}
	return nil
}

// DeleteNode deletes the Node of a member that goes, and its pods. last, which may be nil, runs
// between the two, for what only the Node would lead a later run to.
func DeleteNode(ctx context.Context, task *run.Task, member *run.Member, last func() error) error {
	api := task.State().API
	if err := Check(ActDeleteNode, present(task.State(), member)); err != nil {
		return err
	}
	if last != nil {
		if err := api.ForgetPods(ctx, member.Name); err != nil {
			return err
		} else if err := last(); err != nil {
			return err
		}
	}
	return api.ForgetNode(ctx, member.Name)
}

// DeletePredecessor deletes the Node of the machine that had the name of the task's, which has yet to join.
func DeletePredecessor(ctx context.Context, task *run.Task) error {
	member := task.Member()
	if err := Check(ActDeleteNode, Present{Intent: member.Intent, Orphaned: !member.Joined()}); err != nil {
		return err
	}
	return task.State().API.DeleteNode(ctx, member.Name)
}

// DeleteRestoredNode deletes a Node that has come with a backup's data, and its pods.
func DeleteRestoredNode(ctx context.Context, task *run.Task, name string) error {
	if err := Check(ActDeleteNode, Present{Orphaned: task.State().Record().Restoring}); err != nil {
		return err
	}
	return task.State().API.ForgetNode(ctx, name)
}
