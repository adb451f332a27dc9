package phases

import (
	"context"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/etcd"
	"github.com/slipway/slipway/internal/run"
)

// leaveEtcd goes through the leading master, and looks at the majority again just before.
func leaveEtcd(ctx context.Context, task *run.Task, node *run.Member) error {
	state := task.Cluster()
	if !node.Host.IsMaster() {
		return nil
	}
	members, err := state.EtcdMembers(ctx)
	goes := memberOf(state.Record, node)
	// Preflight has found that all the removals are safe, but this one may need a member that is just restarting.
	for deadline := time.Now().Add(time.Minute); err == nil && slices.ContainsFunc(members, goes) && etcd.CheckRemoval(members, goes) != nil && time.Now().Before(deadline); {
		if err = pause(ctx, time.Second); err == nil {
			members, err = state.EtcdMembers(ctx)
		}
	}
	i := slices.IndexFunc(members, goes)
	if err != nil || i < 0 {
		return err
	}
	if err := etcd.CheckRemoval(members, goes); err != nil {
		return err
	}
	task.Step("take " + node.Name() + " out of etcd")
	client, err := state.Etcd(state.Leader)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Remove(ctx, members[i]); err != nil {
		return err
	}
	// If that member led, there is an election.
	return awaitAPI().do(ctx, task)
}
