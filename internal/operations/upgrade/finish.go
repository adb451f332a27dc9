package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

// Finishes reports whether the task's node has a change to close.
func Finishes(task *run.Task) bool { return task.Leads() && task.State().Record().Rollout != nil }

// Finish waits for the add-ons' new pods, which takes nodes that earlier phases may have had to repair, and
// then closes the change in the record.
func Finish(_ context.Context, task *run.Task) (run.Steps, error) {
	if !Finishes(task) {
		return nil, nil
	}
	return run.Steps{{What: "wait for kube-proxy and CoreDNS", Kind: plan.Wait, Do: func(ctx context.Context, task *run.Task) error {
		if err := awaitAddons(ctx, task); err != nil {
			return err
		}
		if task.State().Record().Rollout.From != "" {
			releaseOldImages(ctx, task)
		}
		return task.UpdateRecord(ctx, func(record *records.Record) { record.Rollout = nil })
	}}}, nil
}

func awaitAddons(ctx context.Context, task *run.Task) error {
	state := task.State()
	rollout, addons := state.Record().Rollout, state.Kubeadm.Cluster
	// A node that is about to leave may be one on which no new pod can start.
	if (rollout.From == "" && !rollout.Proxy) || len(state.With(plan.Remove)) > 0 {
		return nil
	}
	if slices.ContainsFunc(state.Plan.Nodes, (*plan.Node).IsAway) {
		task.Warn("a node is out of reach, so Kubernetes may hold back kube-proxy's new pods until it returns")
		return nil
	}
	return task.Watch(ctx, "the new pods of kube-proxy and CoreDNS", []string{"kube-proxy", "coredns"}, func(ctx context.Context) error {
		return run.Poll(ctx, run.Briskly, func(ctx context.Context) bool {
			proxy, proxyErr := state.API.Proxy(ctx)
			dns, dnsErr := state.API.CoreDNS(ctx)
			node, nodeErr := state.API.Node(ctx, task.Member().Name)
			// Without a pod network, no node is Ready and CoreDNS cannot run.
			dnsRuns := !addons.DNS.Disabled && rollout.From != "" && (task.State().HasPodNetwork() || kube.Ready(node))
			return errors.Join(proxyErr, dnsErr, nodeErr) == nil && (!proxy.Updating || addons.Proxy.Disabled) && (!dns.Updating || !dnsRuns)
		})
	})
}

// releaseOldImages only frees room, so its failure is none of the upgrade's.
func releaseOldImages(ctx context.Context, task *run.Task) {
	const atOnce = 32
	state := task.State()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, member := range state.Members() {
		if member.Facts == nil {
			continue
		}
		group.Go(func() error {
			if err := install.ReleaseOldImages(ctx, task.NodeOf(member), state.BaseFor(member.Facts.Arch), member.Facts); err != nil {
				return fmt.Errorf("%s: %w", member.Label(), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		task.Warn("the old system images stay pinned: " + err.Error())
	}
}
