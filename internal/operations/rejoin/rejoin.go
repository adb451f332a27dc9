// Package rejoin gives a master that has lost its data a new etcd member, which gets the data from the
// others. The master keeps its Node, its pods and its volumes.
package rejoin

import (
	"context"
	"fmt"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/operations/remove"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Steps have the leading master do that for each.
func Steps(_ context.Context, task *run.Task) (run.Steps, error) {
	if len(task.State().With(plan.Rejoin)) == 0 {
		return nil, nil
	}
	return run.Steps{run.On(rejoinAll, task.State().Leader)}, nil
}

func rejoinAll(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	// etcd admits no member while it counts on one that is down, so all of those go first.
	lost := task.State().With(plan.Rejoin)
	for _, master := range lost {
		steps.Add("take the old member of "+master.Name+" out of etcd", func(ctx context.Context) error { return retireMember(ctx, task, master) })
	}
	steps = append(steps, remove.Dead(task)...)
	for _, master := range lost {
		steps.Add("join "+master.Name+" to etcd again", func(ctx context.Context) error {
			if err := rejoin(ctx, task.For(master)); err != nil {
				return fmt.Errorf("join %s to etcd again: %w", master.Label(), err)
			}
			return nil
		})
	}
	return steps.Implied(), nil
}

// retireMember stops the master's etcd only once that has left, since the majority may need its vote.
func retireMember(ctx context.Context, task *run.Task, master *run.Member) error {
	node := task.NodeOf(master)
	master.Alter()
	if err := node.WriteFiles(ctx, infradriver.NewFile(etcd.RejoinMark, 0o600, nil)); err != nil {
		return err
	}
	if err := task.For(master).Systemctl(ctx, "stop", install.KubeletUnit); err != nil {
		return err
	}
	if err := task.For(master).Systemctl(ctx, "start", install.ContainerdUnit); err != nil {
		return err
	}
	// What these have cached may be of the wrong data.
	if err := controlplane.StopPods(ctx, node, staticpod.Scheduler, staticpod.ControllerManager, staticpod.APIServer); err != nil {
		return err
	}
	if err := guard.RemoveEtcdMember(ctx, task, master); err != nil {
		return err
	}
	return staticpod.Etcd.Stop(ctx, node, controlplane.GraceOutOfService(staticpod.APIServer))
}

// rejoin sets the old data aside only after a majority has admitted the new member.
func rejoin(ctx context.Context, task *run.Task) error {
	state, master := task.State(), task.Member()
	manifest, err := etcdManifest(ctx, task)
	if err != nil {
		return err
	}
	client, err := state.Observer.Etcd(state.Leader.Machine)
	if err != nil {
		return err
	}
	defer client.Close()
	learner, members, err := client.AddLearner(ctx, master.Name, master.Addrs()[0])
	if err != nil {
		return err
	}
	if err := task.Node().WriteFiles(ctx, infradriver.NewFile(staticpod.Etcd.Manifest(), 0o600, revision.WithMembership(manifest, members))); err != nil {
		return err
	}
	if err := guard.SetDataAside(ctx, task); err != nil {
		return err
	}
	if err := task.Systemctl(ctx, "start", install.KubeletUnit); err != nil {
		return err
	}
	if err := verify.AwaitAnswer(ctx, task, "etcd to catch up", func(ctx context.Context) error { return client.Promote(ctx, learner) }); err != nil {
		return err
	}
	if err := task.Node().Run(ctx, infradriver.Command{Argv: []string{"rm", "-f", etcd.RejoinMark}}); err != nil {
		return err
	}
	// A later phase brings back an API server that has lost its manifest.
	if master.Loss = ""; !master.Has(staticpod.APIServer.Manifest()) {
		return nil
	}
	return verify.AwaitAPI(ctx, task)
}

// etcdManifest prefers the one that the master has, since the run may be about to change its version.
func etcdManifest(ctx context.Context, task *run.Task) ([]byte, error) {
	paths := []string{staticpod.Etcd.Manifest(), revision.Withdrawn(staticpod.Etcd)}
	known, err := facts.Gather(ctx, task.Node(), facts.Questions{Contents: paths})
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if manifest := known.Contents[path]; len(manifest) > 0 {
			return manifest, nil
		}
	}
	config, err := task.State().Kubeadm.InitFile(controlplane.KubeadmNode(task))
	if err != nil {
		return nil, err
	}
	rendered, err := controlplane.RenderFiles(ctx, task, config, "etcd")
	if err != nil {
		return nil, err
	}
	return rendered.Pod(staticpod.Etcd).Next, nil
}
