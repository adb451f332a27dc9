package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// FinishUpgrade waits for the add-ons' new pods, which takes nodes that earlier phases may have had
// to repair, and then closes the change in the record.
func (builtin) FinishUpgrade() Phase {
	return withChores(Phase{
		Name: finishUpgradeName, Waits: []string{initName}, Follows: []string{verifyName, verifyNetworkName},
		Nodes: func(t *Task) bool { return leads(t) && t.inner().Cluster().Record.Rollout != nil },
	}, func(_ context.Context, task *run.Task) (work chores, _ error) {
		work.add("wait for kube-proxy and CoreDNS", func(ctx context.Context) error {
			if err := awaitAddons(ctx, task); err != nil {
				return err
			}
			if task.Cluster().Record.Rollout.From != "" {
				releaseOldImages(ctx, task)
			}
			return task.Cluster().SaveRecord(ctx, task, func(record *records.Record) { record.Rollout = nil })
		})
		return work, nil
	})
}

func awaitAddons(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	rollout, addons := state.Record.Rollout, state.Kubeadm.Cluster
	// A node that is about to leave may be one on which no new pod can start.
	if (rollout.From == "" && !rollout.Proxy) || len(state.Leaving) > 0 {
		return nil
	}
	if slices.ContainsFunc(state.All(), func(m *run.Member) bool { return isAbsent(state, m) }) {
		task.Warn("a node is out of reach, so Kubernetes may hold back kube-proxy's new pods until it returns")
		return nil
	}
	return await(ctx, task, "the new pods of kube-proxy and CoreDNS", []string{"kube-proxy", "coredns"}, func(ctx context.Context) error {
		return poll(ctx, func(ctx context.Context) bool {
			proxy, proxyErr := state.API.Proxy(ctx)
			dns, dnsErr := state.API.CoreDNS(ctx)
			node, nodeErr := state.API.Node(ctx, task.Member().Name())
			// Without a pod network, no node is Ready and CoreDNS cannot run.
			dnsRuns := !addons.DNS.Disabled && rollout.From != "" && (hasPodNetwork(task) || kube.Ready(node))
			return errors.Join(proxyErr, dnsErr, nodeErr) == nil && (!proxy.Rolling || addons.Proxy.Disabled) && (!dns.Rolling || !dnsRuns)
		})
	})
}

// releaseOldImages only frees room, so its failure is none of the upgrade's.
func releaseOldImages(ctx context.Context, task *run.Task) {
	const atOnce = 32
	state := task.Cluster()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, member := range state.Members {
		if member.Facts == nil {
			continue
		}
		group.Go(func() error {
			from, err := state.Bases.For(ctx, task, member.Facts.Arch)
			if err == nil {
				err = install.ReleaseOldImages(ctx, task.Logged(member.Node, member.Label()+": "), from, member.Facts)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", member.Label(), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		task.Warn("the old system images stay pinned: " + err.Error())
	}
}
