package phases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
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
	if err := moveLeadership(ctx, task, client, node, members); err != nil {
		return err
	}
	if err := client.Remove(ctx, members[i]); err != nil {
		if etcd.Voters(members) == 2 && !members[i].Learner {
			return fmt.Errorf("%w\n%s", err, lastMemberStuck(state.Leader.Name(), node.Name()))
		}
		return err
	}
	// If that member still led, there is an election.
	return awaitAPI().do(ctx, task)
}

// moveLeadership makes the member that client speaks to lead, if the node's does. Only the last of two
// depends on that; more members just elect another.
func moveLeadership(ctx context.Context, task *run.Task, client *etcd.Client, node *run.Member, members []etcd.Member) error {
	state := task.Cluster()
	leaver := members[slices.IndexFunc(members, memberOf(state.Record, node))]
	// A master that has lost its data may lead a cluster of its own, so it is not the one to ask.
	staying, err := client.Status(ctx)
	if err != nil || staying.Leader != leaver.ID || leaver.Err != nil {
		return err
	}
	task.Step("move etcd's leadership away from " + node.Name())
	leading, err := state.Etcd(node)
	if err == nil {
		defer leading.Close()
		err = leading.HandOver(ctx, etcd.Member{ID: staying.Member, Name: state.Leader.Name()})
	}
	if err != nil && etcd.Voters(members) > 2 {
		task.Warn("etcd will elect a new leader instead: " + err.Error())
		return nil
	}
	return err
}

// lastMemberStuck names the one state that going from two masters to one can leave, and its cure.
func lastMemberStuck(staying, leaving string) string {
	return fmt.Sprintf("if etcd on %s crashed just as %s left it, it waits for that member's vote for ever, with all its data. "+
		"If the API stays away with both masters running, run `slipway backup`, then `slipway restore` with that file, and then this again", staying, leaving)
}
