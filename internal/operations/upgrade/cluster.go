package upgrade

import (
	"context"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operations/bootstrap"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// regatherSteps let the steps after the turns see what the nodes now run.
func regatherSteps(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	if changed := state.Those(func(m *run.Member) bool { return m.Upgrade != nil }); len(changed) > 0 {
		steps = append(steps, run.Step{What: "wait for the changed nodes' new facts", Kind: plan.Wait, Do: func(ctx context.Context, task *run.Task) error {
			return state.Observer.Regather(ctx, task, run.Machines(changed))
		}})
	}
	return steps, nil
}

// clusterSteps give the cluster's own objects what its nodes now run: kubeadm's settings, from which new
// nodes join, kube-proxy and CoreDNS.
func clusterSteps(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	if task.State().Record().Rollout == nil {
		return nil, nil
	}
	steps = append(steps, run.Step{What: "update kubeadm's settings, kube-proxy and CoreDNS", Do: updateObjects})
	if task.Planning() && task.Member().Serving(ctx) {
		edits, _ := editedConfigMaps(ctx, task) // updateObjects looks again, and fails if it cannot
		steps.Note(plan.Alter, describeEdits(edits)...)
	}
	return steps, nil
}

func updateObjects(ctx context.Context, task *run.Task) error {
	state := task.State()
	if !task.Member().Established() {
		return nil // Init is still to make the objects
	}
	if err := verify.AwaitAPI(ctx, task); err != nil {
		return err
	}
	if err := controlplane.WriteInitFile(ctx, task); err != nil {
		return err
	}
	if unfinished, err := controlplane.ConfigurationLeft(ctx, task); err != nil || unfinished {
		return err
	}
	// First, so that a run that is cut off leaves word of what it began.
	if err := state.Records.Publish(ctx, state.API); err != nil {
		return err
	}
	edits, err := editedConfigMaps(ctx, task)
	if err == nil {
		err = keepEdits(ctx, task, edits)
	}
	if err != nil {
		return err
	}
	if err := controlplane.UploadConfig(ctx, task); err != nil {
		return err
	}
	// This phase also makes the roles that a new release needs.
	if err := controlplane.KubeadmInit(ctx, task, "bootstrap-token"); err != nil {
		return err
	}
	// The add-ons' new pods come to the nodes that are about to leave too.
	for _, member := range state.With(plan.Remove) {
		if recorded, _ := state.Record().Node(member.Name); member.IsNodeOf(state.Record()) && !recorded.Leaving && state.Record().Rollout.From != "" {
			if err := importImages(ctx, task.For(member)); err != nil {
				task.Warn(member.Label() + " lacks the new system images: " + err.Error())
			}
		}
	}
	return updateAddons(ctx, task)
}

func importImages(ctx context.Context, task *run.Task) error {
	installation, err := bootstrap.Plan(ctx, task)
	if err != nil {
		return err
	}
	return installation.ImportImages(ctx, task.Node(), task)
}

// updateAddons does not put back one that the user has removed.
func updateAddons(ctx context.Context, task *run.Task) error {
	state := task.State()
	if rewrites, err := rewritesProxy(ctx, task); err != nil {
		return err
	} else if rewrites {
		if err := controlplane.KubeadmPhase(ctx, task, "addon", "kube-proxy"); err != nil {
			return err
		}
		if state.Record().Rollout.Proxy {
			if err := state.API.RestartProxy(ctx, state.Record().Proxy); err != nil {
				return err
			}
		}
	}
	// kubeadm would refuse a CoreDNS that is newer than itself.
	dns, err := state.API.CoreDNS(ctx)
	if image := state.Base.Image(base.CoreDNS).Ref; err == nil && dns.Image != "" && dns.Image != image && !state.Kubeadm.Cluster.DNS.Disabled {
		err = state.API.SetDNSImage(ctx, image)
	}
	return err
}

func rewritesProxy(ctx context.Context, task *run.Task) (bool, error) {
	state := task.State()
	proxy, err := state.API.Proxy(ctx)
	return proxy.Image != "" && !state.Kubeadm.Cluster.Proxy.Disabled && (state.Record().Rollout.Proxy || proxy.Image != state.Base.Image(base.KubeProxy).Ref), err
}
