package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// turnSteps are those of one node.
func turnSteps(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	steps.Note(plan.Alter, task.Member().Upgrade.Describe()...)
	if task.Planning() {
		edits, err := plannedEdits(ctx, task)
		steps.Note(plan.Alter, edits...)
		return steps, err
	}
	steps.Add("", func(ctx context.Context) error {
		err := takeTurn(ctx, task)
		if rollout := task.State().Record().Rollout; err != nil && ctx.Err() == nil && rollout != nil && rollout.Backup != "" {
			return fmt.Errorf("%w\nthe upgrade stopped at this node: repair it and run this again, or go back with `slipway restore` and %s", err, rollout.Backup)
		}
		return err
	})
	return steps, nil
}

func changeWorker(ctx context.Context, t *turn) error {
	if err := verify.AwaitAPI(ctx, t.task.For(t.task.State().Leader)); err != nil {
		return err
	}
	if err := t.begin(ctx, true); err != nil {
		return err
	}
	if err := t.replacePrograms(ctx); err != nil {
		return err
	}
	return t.awaitKubelet(ctx)
}

// turn is the change of one running node.
type turn struct {
	task    *run.Task
	upgrade *plan.Upgrade
	// api is the server that the node's own kubelet can be expected to reach.
	api          *kube.API
	installation *install.Plan
	files        *revision.Rendering
	// written is what Slipway had written to the node before this turn.
	written revision.Digests
	// wasReady is false on a node that still waits for its pod network.
	wasReady bool
}

// takeTurn first does all that disturbs nothing. The node's revision says "done" only when it is
// healthy and back in service.
func takeTurn(ctx context.Context, task *run.Task) error {
	state, member := task.State(), task.Member()
	t := &turn{task: task, upgrade: member.Upgrade, api: cmp.Or(member.Client, state.API)}
	// What a turn that has ended left there is no way back.
	if member.Host.IsMaster() && !turnHasBegun(member) {
		if err := revision.Discard(ctx, task.Node(), revision.WithdrawnDir); err != nil {
			return err
		}
	}
	if t.upgrade.OnlyProtects {
		return protectEtcd(ctx, t)
	}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	change := changeWorker
	if member.Host.IsMaster() {
		change = changeMaster
	}
	if err := change(ctx, t); err != nil {
		return err
	}
	if err := t.api.Uncordon(ctx, member.Name); err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, t.upgrade.To.FileWith(t.files.Digests())); err != nil || !member.Host.IsMaster() {
		return err
	}
	return revision.Discard(ctx, task.Node(), revision.WithdrawnDir)
}

// turnHasBegun reports whether an earlier run was cut off in the node's turn.
func turnHasBegun(member *run.Member) bool {
	return member.Upgrade.From.Towards != "" || member.Has(revision.ProtectingMark)
}

// prepare stages the new programs, and renders the new files with them.
func (t *turn) prepare(ctx context.Context) (err error) {
	task := t.task
	if t.installation, err = bootstrap.Plan(ctx, task); err != nil {
		return err
	}
	task.Step("prepare the new files")
	// Once kubeadm has been replaced, a later run could not find this out.
	t.written = writtenFiles(ctx, task)
	if err := task.Node().WriteFiles(ctx, t.upgrade.From.FileWith(t.written)); err != nil {
		return err
	}
	if err := t.installation.Stage(ctx, task.Node(), task); err != nil {
		return err
	}
	if task.Member().Host.IsMaster() {
		if err := controlplane.WriteEncryption(ctx, task); err != nil {
			return err
		}
	}
	if t.files, err = renderTurn(ctx, task, task.State().Kubeadm); err == nil && !t.upgrade.Protects {
		t.files.PutOffProtection()
	}
	return err
}

// begin empties the node if its programs change, and notes on it that they are about to.
func (t *turn) begin(ctx context.Context, apiServes bool) error {
	if apiServes {
		if err := t.drain(ctx); err != nil {
			return err
		}
	}
	if err := keepEdits(ctx, t.task, editsIn(t.files, t.task, t.written)); err != nil {
		return err
	}
	begun := t.upgrade.From
	begun.Towards = t.upgrade.To.Kubernetes
	return t.task.Node().WriteFiles(ctx, begun.FileWith(t.written.With(t.files.Digests())))
}

func (t *turn) drain(ctx context.Context) error {
	state, name := t.task.State(), t.task.Member().Name
	node, err := t.api.Node(ctx, name)
	// Without a kubelet, no pod would ever be seen to end.
	if t.wasReady = kube.Ready(node); err != nil || !t.upgrade.ChangesPrograms() || !t.wasReady || !t.installation.RunsPods() {
		return err
	}
	nodes, err := t.api.Nodes(ctx)
	if err != nil {
		return err
	}
	if !kube.HasStandIn(node, nodes) {
		t.task.Warn("no other node could take the pods of " + name + ", so they stay on it while it is upgraded")
		return nil
	}
	t.task.Step("drain")
	err = t.api.DrainForUpgrade(ctx, node, kube.Drain{
		Force: state.Request.Force, Timeout: state.Request.DrainLimit(), Log: lines.Shared(t.task.Log),
	})
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = t.api.Uncordon(ctx, name) // the next run finds the cordon otherwise
	}
	return err
}

// replacePrograms does the rest of Bootstrap's work: containerd and kubelet restart, and the pods run on.
func (t *turn) replacePrograms(ctx context.Context) error {
	t.installation.AddKubeletFiles(revision.Forward(t.files.Kubelet()...)...)
	return t.installation.Apply(ctx, t.task.Node(), t.task)
}

// awaitKubelet gives kubelet its old settings back if the new ones are all that can be at fault.
func (t *turn) awaitKubelet(ctx context.Context) error {
	t.task.Await("wait for kubelet")
	err := t.task.Watch(ctx, "kubelet to report", []string{install.KubeletUnit, install.ContainerdUnit}, func(ctx context.Context) error {
		return run.Poll(ctx, 500*time.Millisecond, t.kubeletWorks)
	})
	old := revision.Back(t.files.Kubelet()...)
	if err == nil || ctx.Err() != nil || t.upgrade.ChangesPrograms() || len(old) == 0 {
		return err
	}
	t.task.Step("put kubelet's old settings back")
	undoErr := t.task.Node().WriteFiles(ctx, old...)
	if undoErr == nil {
		undoErr = t.task.Systemctl(ctx, "restart", install.KubeletUnit)
	}
	return errors.Join(err, undoErr)
}

// kubeletWorks does not take the Node's word alone, which may be that of the kubelet before.
func (t *turn) kubeletWorks(ctx context.Context) bool {
	// A kubelet gives up on some settings only after its first heartbeat.
	const settling = 2 * time.Second
	name := t.task.Member().Name
	started, age, err := revision.KubeletStart(ctx, t.task.Member().Conn())
	if err != nil || age < settling || !t.api.Heartbeat(ctx, name).After(started) {
		return false
	}
	node, err := t.api.Node(ctx, name)
	if err != nil || !kube.Registered(node) || plan.Minor(node.Status.NodeInfo.KubeletVersion) != plan.Minor(t.upgrade.To.Kubernetes) {
		return false
	}
	return kube.Schedulable(node) || (!t.wasReady && !t.task.State().HasPodNetwork())
}
