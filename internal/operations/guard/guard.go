package guard

import (
	"cmp"
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed clear.sh
var clearScript string

// Confirm asks the user about the nodes that the plan destroys, if it has any.
func Confirm(ctx context.Context, task *run.Task) error {
	state := task.State()
	if !slices.ContainsFunc(state.Nodes, func(m *run.Member) bool { return m.Intent.Destroys() }) {
		return nil
	}
	err := state.Operator.Confirm(ctx)
	state.Confirmed.Store(err == nil)
	return err
}

// present has what the run knows without asking.
func present(state *run.State, member *run.Member) Present {
	now := Present{Intent: member.Intent, Confirmed: state.Confirmed.Load()}
	if failed := state.Failed.Load(); failed != nil {
		now.Failed = *failed
	}
	if record := state.Record(); record != nil {
		recorded, _ := record.Node(member.Name)
		now.Marked = recorded.Leaving || record.Restoring
	}
	return now
}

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

// WipeHost takes the cluster off a host by its inventory, but for the spared paths.
func WipeHost(ctx context.Context, task *run.Task, member *run.Member, spared []string) error {
	if err := Check(ActWipe, present(task.State(), member)); err != nil {
		return err
	}
	inventory, _, err := install.ReadInventory(member.Facts)
	if err != nil {
		return err
	}
	return install.Uninstall(ctx, task.For(member).Node(), inventory, spared, task)
}

// RemoveMachines destroys the containers among members, and with the last of the cluster's all that they shared.
func RemoveMachines(ctx context.Context, task *run.Task, members ...*run.Member) error {
	for _, member := range members {
		if member.Disposable && member.Power != infradriver.Absent {
			now := present(task.State(), member)
			if i := slices.IndexFunc(member.Hooks, func(hook plan.Hook) bool { return hook.Pending }); i >= 0 {
				now.Hook = member.Hooks[i].Hook
			}
			if err := Check(ActWipe, now); err != nil {
				return problem.List{{Node: member.Label(), Message: err.Error()}}
			}
		}
	}
	return task.State().Driver.Remove(ctx, run.Opened(members))
}

// RollBack destroys the containers of a first create.
func RollBack(ctx context.Context, task *run.Task, members []*run.Member) error {
	state := task.State()
	if err := Check(ActRollBack, Present{Worthless: state.Fresh.Load() && !state.Initialised.Load()}); err != nil {
		return err
	}
	return state.Driver.Remove(ctx, run.Opened(members))
}

// Clear stops all pods on the task's node, and removes paths from it.
func Clear(ctx context.Context, task *run.Task, paths []string) error {
	if err := Check(ActClear, present(task.State(), task.Member())); err != nil {
		return err
	}
	return task.Node().Run(ctx, infradriver.Script("restore-clear", clearScript, paths...))
}

// WriteBackup puts a backup in the target's place, once the target has proved it sound. No other task may be at work.
func WriteBackup(ctx context.Context, task *run.Task, target *backupfile.Target, sources []backupfile.Source) error {
	if err := Check(ActReplaceBackup, Present{Snapshot: task.State().Observer.Snapshot()}); err != nil {
		return err
	}
	return target.Write(ctx, sources, task.Warn)
}
