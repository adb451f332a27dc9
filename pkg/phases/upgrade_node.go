package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// UpgradeNodes brings the workers to the base's versions and the Clusterfile's kubelet settings,
// a batch at a time. It stops at the first that does not come back healthy.
func (builtin) UpgradeNodes() Phase {
	return rolling(upgradeNodesName, false, func(ctx context.Context, t *turn) error {
		if err := awaitAPI().do(ctx, t.task.For(t.task.Cluster().Leader)); err != nil {
			return err
		}
		if err := t.begin(ctx, true); err != nil {
			return err
		}
		if err := t.replacePrograms(ctx); err != nil {
			return err
		}
		return t.awaitKubelet(ctx)
	})
}

// turn is the change of one running node.
type turn struct {
	task *run.Task
	roll *run.Roll
	// api is the server that the node's own kubelet can be expected to reach.
	api   *kube.API
	plan  *install.Plan
	files *revision.Rendering
	// written is what Slipway had written to the node before this turn.
	written revision.Digests
	// wasReady is false on a node that still waits for its pod network.
	wasReady bool
}

// rolling makes the phase in which masters, or workers, take their turns.
func rolling(name string, masters bool, change func(context.Context, *turn) error) Phase {
	waits := append(hookNames(clusterfile.PreUpgrade, clusterfile.PreScaleUp), prepareUpgradeName)
	if !masters {
		waits = append(waits, upgradeMastersName)
	}
	return Phase{
		Name: name, Waits: waits,
		Nodes: func(t *Task) bool { return t.inner().Member().Roll != nil && t.Host().IsMaster() == masters },
		Turn:  func(t *Task) int { return t.inner().Member().Roll.Turn },
		Left: func(ctx context.Context, t *Task) ([]string, error) {
			edits, err := plannedEdits(ctx, t.inner())
			return append(describeRoll(t.inner().Member().Roll), edits...), err
		},
		Do: func(ctx context.Context, public *Task) error {
			task := public.inner()
			err := takeTurn(ctx, task, change)
			if rollout := task.Cluster().Record.Rollout; err != nil && ctx.Err() == nil && rollout != nil && rollout.Backup != "" {
				return fmt.Errorf("%w\nthe upgrade stopped at this node: mend it and run this again, or go back with `slipway restore` and %s", err, rollout.Backup)
			}
			return err
		},
	}
}

const finishWork = "finish the change that an earlier run began"

func describeRoll(roll *run.Roll) []string {
	switch {
	case roll.OnlyProtects && !roll.Protects:
		return []string{finishWork}
	case roll.OnlyProtects:
		return []string{protectWork}
	case roll.Protects:
		return append(describeChange(roll), protectWork)
	}
	return describeChange(roll)
}

func describeChange(roll *run.Roll) []string {
	left := roll.From.Upgrades(roll.To)
	if len(left) == 0 && roll.From.Settings != roll.To.Settings {
		left = append(left, "take on the kubeadm settings")
	}
	if roll.Mends {
		return []string{"mend what the change needs of this master"}
	}
	if len(left) == 0 && (len(roll.Missing) == 0 || roll.From.Towards != "") {
		return []string{finishWork}
	}
	if len(roll.Missing) > 0 && roll.From.Towards == "" {
		left = append(left, "restore the static pod "+strings.Join(roll.Missing, ", "))
	}
	return left
}

// takeTurn first does all that disturbs nothing. The node's revision says "done" only when it is
// healthy and back in service.
func takeTurn(ctx context.Context, task *run.Task, change func(context.Context, *turn) error) error {
	state, member := task.Cluster(), task.Member()
	t := &turn{task: task, roll: member.Roll, api: cmp.Or(member.Client, state.API)}
	// What a turn that has ended left there is no way back.
	if member.Host.IsMaster() && !turnHasBegun(member) {
		if err := revision.Discard(ctx, task.Node(), revision.WithdrawnDir); err != nil {
			return err
		}
	}
	if t.roll.OnlyProtects {
		return protectEtcd(ctx, t)
	}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if err := change(ctx, t); err != nil {
		return err
	}
	if err := t.api.Readmit(ctx, member.Name()); err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, t.roll.To.FileWith(t.files.Digests())); err != nil || !member.Host.IsMaster() {
		return err
	}
	return revision.Discard(ctx, task.Node(), revision.WithdrawnDir)
}

// turnHasBegun reports whether an earlier run was cut off in the node's turn.
func turnHasBegun(member *run.Member) bool {
	return member.Roll.From.Towards != "" || member.Has(revision.ProtectingMark)
}

// prepare stages the new programs, and renders the new files with them.
func (t *turn) prepare(ctx context.Context) (err error) {
	task := t.task
	if t.plan, err = bootstrapPlan(ctx, task); err != nil {
		return err
	}
	task.Step("prepare the new files")
	// Once kubeadm has been replaced, a later run could not find this out.
	t.written = writtenFiles(ctx, task)
	if err := task.Node().WriteFiles(ctx, t.roll.From.FileWith(t.written)); err != nil {
		return err
	}
	if err := t.plan.Stage(ctx, task.Node(), task); err != nil {
		return err
	}
	if t.files, err = renderTurn(ctx, task, task.Cluster().Kubeadm); err == nil && !t.roll.Protects {
		t.files.PutOffProtection()
	}
	return err
}

// begin empties the node if its programs change, and notes on it that they are about to.
func (t *turn) begin(ctx context.Context, apiServes bool) error {
	if apiServes {
		if err := t.vacate(ctx); err != nil {
			return err
		}
	}
	if err := keepEdits(ctx, t.task, editsIn(t.files, t.task, t.written)); err != nil {
		return err
	}
	begun := t.roll.From
	begun.Towards = t.roll.To.Kubernetes
	return t.task.Node().WriteFiles(ctx, begun.FileWith(t.written.With(t.files.Digests())))
}

func (t *turn) vacate(ctx context.Context) error {
	state, name := t.task.Cluster(), t.task.Member().Name()
	node, err := t.api.Node(ctx, name)
	// Without a kubelet, no pod would ever be seen to end.
	if t.wasReady = kube.Ready(node); err != nil || !t.roll.Upgrades() || !t.wasReady || !t.plan.RunsPods() {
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
	err = t.api.Vacate(ctx, node, kube.Drain{
		Force: state.Removal.Force, Timeout: cmp.Or(state.Removal.DrainTimeout, defaultDrainTimeout), Log: lines.Shared(t.task.Log),
	})
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = t.api.Readmit(ctx, name) // the next run finds the cordon otherwise
	}
	return err
}

// replacePrograms does the rest of Bootstrap's work: containerd and kubelet restart, and the pods run on.
func (t *turn) replacePrograms(ctx context.Context) error {
	t.plan.AddKubeletFiles(revision.Forward(t.files.Kubelet()...)...)
	return t.plan.Apply(ctx, t.task.Node(), t.task)
}

// awaitKubelet gives kubelet its old settings back if the new ones are all that can be at fault.
func (t *turn) awaitKubelet(ctx context.Context) error {
	t.task.Await("wait for kubelet")
	err := await(ctx, t.task, "kubelet to report", []string{install.KubeletUnit, install.ContainerdUnit}, func(ctx context.Context) error {
		for !t.kubeletWorks(ctx) {
			if err := pause(ctx, 500*time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	})
	old := revision.Back(t.files.Kubelet()...)
	if err == nil || ctx.Err() != nil || t.roll.Upgrades() || len(old) == 0 {
		return err
	}
	t.task.Step("put kubelet's old settings back")
	undoErr := t.task.Node().WriteFiles(ctx, old...)
	if undoErr == nil {
		undoErr = t.task.Node().Run(ctx, infradriver.Command{Argv: []string{"systemctl", "restart", install.KubeletUnit}})
	}
	return errors.Join(err, undoErr)
}

// kubeletWorks does not take the Node's word alone, which may be that of the kubelet before.
func (t *turn) kubeletWorks(ctx context.Context) bool {
	// A kubelet gives up on some settings only after its first heartbeat.
	const settling = 2 * time.Second
	name := t.task.Member().Name()
	started, age, err := revision.KubeletStart(ctx, t.task.Member().Node)
	if err != nil || age < settling || !t.api.Heartbeat(ctx, name).After(started) {
		return false
	}
	node, err := t.api.Node(ctx, name)
	if err != nil || !kube.Registered(node) || minorOf(node.Status.NodeInfo.KubeletVersion) != minorOf(t.roll.To.Kubernetes) {
		return false
	}
	return kube.Schedulable(node) || (!t.wasReady && !hasPodNetwork(t.task))
}
