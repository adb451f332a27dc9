package phases

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	leaveName = "Leave"

	defaultDrainTimeout = 2 * time.Minute
)

// Leave removes nodes one at a time, once those that are to take over are there.
func (builtin) Leave() Phase {
	return withChores(Phase{
		Name: leaveName, Follows: append(hookNames(clusterfile.PostInitHost, clusterfile.PostUpgrade, clusterfile.PostInstall, clusterfile.PostScaleUp), verifyName, verifyNetworkName),
		Nodes: func(t *Task) bool { return leads(t) && len(t.inner().Cluster().Departing()) > 0 },
	}, func(_ context.Context, task *run.Task) (work chores, _ error) {
		state := task.Cluster()
		work = unrecordedRemovals(task, func(*corev1.Node) bool { return true })
		for _, member := range state.Leaving {
			work.add("remove "+member.Name(), func(ctx context.Context) error { return leave(ctx, task, member) })
		}
		for i, removal := range work {
			work[i].do = func(ctx context.Context) (err error) {
				if i == 0 {
					err = requireSuccessors(ctx, state)
				}
				if err == nil {
					err = removal.do(ctx)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", removal.name, err)
				}
				return nil
			}
		}
		return work, nil
	})
}

// leave can be repeated from any point: the record lets go of the node last.
func leave(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.Cluster()
	recorded, _ := state.Record.Node(member.Name())
	if isOurs(state.Record, member) && !recorded.Leaving {
		if err := requireAgreedVolumes(ctx, state, member.Name()); err != nil {
			return err
		}
		// Without a kubelet, no pod would ever be seen to end.
		if member.Facts.Units[install.KubeletUnit].Active {
			if err := drainNode(ctx, task, member.Name()); err != nil {
				return err
			}
		}
		// Until the cordon, the node could still gain a volume.
		if err := requireAgreedVolumes(ctx, state, member.Name()); err != nil {
			return err
		}
		if err := runHooksOf(ctx, task.For(member), clusterfile.PreCleanHost); err != nil {
			return err
		}
	}
	if err := markLeaving(ctx, task, member); err != nil {
		return err
	}
	if err := leaveEtcd(ctx, task, member); err != nil {
		return err
	}
	if err := wipe(ctx, task, member); err != nil {
		return err
	}
	if err := forgetNode(ctx, task, member); err != nil {
		return err
	}
	state.Roster = clusterfiles.Without(state.Roster, recorded.Is)
	if member == state.Leaving[len(state.Leaving)-1] {
		state.Roster = state.File
	}
	applied, err := state.Roster.Redacted()
	if err != nil {
		return err
	}
	err = state.SaveRecord(ctx, task, func(record *records.Record) {
		record.Clusterfile = string(applied)
		record.Remove(member.Name(), isCleanable(record, member))
	})
	state.Record = state.SavedRecord() // every other node is waiting for this phase
	return err
}

// markLeaving notes all that a later run needs to finish the removal, when the node may no longer tell.
func markLeaving(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.Cluster()
	member.Gone.Store(true)
	err := state.SaveRecord(ctx, task, func(record *records.Record) {
		node := &record.Nodes[slices.IndexFunc(record.Nodes, func(n records.Node) bool { return n.Name == member.Name() })]
		node.Leaving, node.Volumes = true, slices.Compact(slices.Sorted(slices.Values(append(volumeIDs(state, member.Name()), node.Volumes...))))
		for _, hook := range member.Hooks {
			if hook.Owed && !slices.Contains(record.Owed, hook.PendingHook) {
				record.Owed = append(record.Owed, hook.PendingHook)
			}
		}
	})
	if err != nil {
		return err
	}
	return refuseRemovedNodes(ctx, task)
}

// forgetNode deletes a Node, and the volumes that the record says go with it.
func forgetNode(ctx context.Context, task *run.Task, member *run.Member) error {
	if err := task.Cluster().API.ForgetNode(ctx, member.Name()); err != nil {
		return err
	}
	marked, _ := task.Cluster().SavedRecord().Node(member.Name())
	return deleteVolumes(ctx, task, marked.Volumes)
}

func volumeIDs(state *run.Cluster, node string) (ids []string) {
	for _, volume := range state.Removal.VolumesOn(node) {
		ids = append(ids, volume.ID())
	}
	return ids
}

// deleteVolumes passes over the IDs of mere folders, which have gone with their node.
func deleteVolumes(ctx context.Context, task *run.Task, ids []string) error {
	for _, id := range slices.DeleteFunc(slices.Clone(ids), path.IsAbs) {
		name, uid, _ := strings.Cut(id, "/")
		task.Step("delete the volume " + name)
		if err := task.Cluster().API.DeleteVolume(ctx, name, types.UID(uid)); err != nil {
			return err
		}
	}
	return nil
}

func drainNode(ctx context.Context, task *run.Task, name string) error {
	state := task.Cluster()
	node, err := state.API.Node(ctx, name)
	if err != nil || !kube.Ready(node) {
		return err
	}
	task.Step("drain " + name)
	return state.API.Drain(ctx, node, kube.Drain{
		Force: state.Removal.Force, Timeout: cmp.Or(state.Removal.DrainTimeout, defaultDrainTimeout), Warn: task.Warn, Log: lines.Shared(task.Log),
	})
}

// isCleanable reports whether wipe leaves the node without the cluster's credentials.
func isCleanable(record *records.Record, member *run.Member) bool {
	return isOurs(record, member) || isClean(member) || (member.Disposable && member.State != infradriver.Absent)
}

// wipe takes the cluster off a host, or destroys a container.
func wipe(ctx context.Context, task *run.Task, member *run.Member) error {
	state := task.Cluster()
	inventory, _ := member.Inventory(state.Record.Name)
	ours := isOurs(state.Record, member)
	if !member.Disposable && member.Facts == nil {
		warnUncleaned(task, member.Label()+" cannot be reached", member.Host.IsMaster())
	} else if !isCleanable(state.Record, member) && !member.Disposable {
		warnUncleaned(task, member.Label()+" does not answer as this node", member.Host.IsMaster())
	}
	if ours && !member.Disposable {
		if err := install.Uninstall(ctx, task.Logged(member.Node, member.Label()+": "), inventory, nil, task); err != nil {
			return err
		}
	}
	if err := runHooksOf(ctx, task.For(member), clusterfile.PostCleanHost); err != nil {
		return err
	}
	// This also stops the lock from counting on the machine.
	return state.Driver.Remove(ctx, []*infradriver.Machine{member.Machine})
}

func warnUncleaned(task *run.Task, why string, master bool) {
	warning := why + ", so it keeps what was installed. Wipe it before it comes back"
	if master {
		warning += ". As a master, it still holds the CA's key and a copy of every Secret: whoever has its disk can sign in as an administrator"
	}
	task.Warn(warning)
}
