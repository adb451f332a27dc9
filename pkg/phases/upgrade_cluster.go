package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// UpgradeCluster gives the cluster's own objects what its nodes now run: kubeadm's settings, from
// which new nodes join, kube-proxy and CoreDNS.
func (builtin) UpgradeCluster() Phase {
	waits := upgradeNames()
	phase := withChores(
		Phase{Name: upgradeClusterName, Nodes: leadsUpgrade, Waits: append(waits[:len(waits)-1], string(clusterfile.PreScaleUp))},
		func(_ context.Context, task *run.Task) (work chores, _ error) {
			state := task.Cluster()
			if slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Roll != nil }) {
				work.add("wait for the changed nodes' new facts", func(ctx context.Context) error { return regather(ctx, task) })
			}
			if state.Record.Rollout != nil {
				work.add("update kubeadm's settings, kube-proxy and CoreDNS", func(ctx context.Context) error { return updateObjects(ctx, task) })
			}
			return work, nil
		})
	left := phase.Left
	phase.Left = func(ctx context.Context, task *Task) ([]string, error) {
		work, err := left(ctx, task)
		if inner := task.inner(); inner.Cluster().Record.Rollout != nil && inner.Member().Serving(ctx) {
			edits, _ := editedConfigMaps(ctx, inner) // updateObjects looks again, and fails if it cannot
			work = append(work, describeEdits(edits)...)
		}
		return work, err
	}
	return phase
}

// regather replaces facts that other nodes' tasks read too, so it runs while all those wait.
func regather(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	asked, err := runQuestions(ctx, task)
	if err != nil {
		return err
	}
	rolled := slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool { return m.Roll == nil })
	for _, member := range rolled {
		member.Facts = nil
	}
	err = state.Gather(ctx, task, asked)
	for _, member := range rolled {
		if member.Err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", member.Label(), member.Err))
		}
	}
	return err
}

func updateObjects(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	if !task.Member().Established() {
		return nil // Init is still to make the objects
	}
	if err := awaitAPI().do(ctx, task); err != nil {
		return err
	}
	if err := writeInitFile(ctx, task); err != nil {
		return err
	}
	if unfinished, err := configurationLeft(ctx, task); err != nil || unfinished {
		return err
	}
	// First, so that a run that is cut off leaves word of what it began.
	if err := state.Record.ToSecret(ctx, state.API); err != nil {
		return err
	}
	edits, err := editedConfigMaps(ctx, task)
	if err == nil {
		err = keepEdits(ctx, task, edits)
	}
	if err != nil {
		return err
	}
	if err := uploadConfig(ctx, task); err != nil {
		return err
	}
	// This phase also makes the roles that a new release needs.
	if err := kubeadmInit(ctx, task, "bootstrap-token"); err != nil {
		return err
	}
	// The add-ons' new pods come to the nodes that are about to leave too.
	for _, member := range state.Leaving {
		if recorded, _ := state.Record.Node(member.Name()); isOurs(state.Record, member) && !recorded.Leaving && state.Record.Rollout.From != "" {
			if err := importImages(ctx, task.For(member)); err != nil {
				task.Warn(member.Label() + " lacks the new system images: " + err.Error())
			}
		}
	}
	return updateAddons(ctx, task)
}

func importImages(ctx context.Context, task *run.Task) error {
	plan, err := bootstrapPlan(ctx, task)
	if err != nil {
		return err
	}
	return plan.ImportImages(ctx, task.Node(), task)
}

// updateAddons does not put back one that the user has removed.
func updateAddons(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	if rewrites, err := rewritesProxy(ctx, task); err != nil {
		return err
	} else if rewrites {
		if err := kubeadmPhase(ctx, task, "addon", "kube-proxy"); err != nil {
			return err
		}
		if state.Record.Rollout.Proxy {
			if err := state.API.RestartProxy(ctx, state.Record.Proxy); err != nil {
				return err
			}
		}
	}
	// kubeadm would refuse a CoreDNS that is newer than itself.
	dns, err := state.API.CoreDNS(ctx)
	if image := from.Image(base.CoreDNS).Ref; err == nil && dns.Image != "" && dns.Image != image && !state.Kubeadm.Cluster.DNS.Disabled {
		err = state.API.SetDNSImage(ctx, image)
	}
	return err
}

func rewritesProxy(ctx context.Context, task *run.Task) (bool, error) {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return false, err
	}
	proxy, err := state.API.Proxy(ctx)
	return proxy.Image != "" && !state.Kubeadm.Cluster.Proxy.Disabled && (state.Record.Rollout.Proxy || proxy.Image != from.Image(base.KubeProxy).Ref), err
}
