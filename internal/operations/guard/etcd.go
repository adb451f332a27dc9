package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// RemoveEtcdMember goes through the leading master, and looks at the majority again just before.
func RemoveEtcdMember(ctx context.Context, task *run.Task, node *run.Member) error {
	state := task.State()
	if !node.Host.IsMaster() {
		return nil
	}
	now := present(state, node)
	now.Goes = plan.EtcdMemberOf(state.Record(), node.Name)
	// The plan has found that all the removals are safe, but this one may need a member that is just restarting.
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var err error
	_ = run.Poll(patient, time.Second, func(context.Context) bool {
		now.Members, err = state.Observer.EtcdMembers(ctx)
		return err != nil || !slices.ContainsFunc(now.Members, now.Goes) || etcd.CheckRemoval(now.Members, now.Goes) == nil
	})
	members := now.Members
	i := slices.IndexFunc(members, now.Goes)
	if err = cmp.Or(context.Cause(ctx), err); err != nil || i < 0 {
		return err
	}
	if err := Check(ActRemoveEtcdMember, now); err != nil {
		return err
	}
	task.Step("take " + node.Name + " out of etcd")
	client, err := state.Observer.Etcd(state.Leader.Machine)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := moveLeadership(ctx, task, client, node, members[i], members); err != nil {
		return err
	}
	if err := client.Remove(ctx, members[i]); err != nil {
		if etcd.Voters(members) == 2 && !members[i].Learner {
			return fmt.Errorf("%w\n%s", err, lastMemberStuck(state.Leader.Name, node.Name))
		}
		return err
	}
	// If that member still led, there is an election.
	return verify.AwaitAPI(ctx, task)
}

// moveLeadership makes the member that client speaks to lead, if the node's does. Only the last of two
// depends on that; more members just elect another.
func moveLeadership(ctx context.Context, task *run.Task, client *etcd.Client, node *run.Member, leaver etcd.Member, members []etcd.Member) error {
	state := task.State()
	// A master that has lost its data may lead a cluster of its own, so it is not the one to ask.
	staying, err := client.Status(ctx)
	if err != nil || staying.Leader != leaver.ID || leaver.Err != nil {
		return err
	}
	task.Step("move etcd's leadership away from " + node.Name)
	leading, err := state.Observer.Etcd(node.Machine)
	if err == nil {
		defer leading.Close()
		err = leading.HandOver(ctx, etcd.Member{ID: staying.Member, Name: state.Leader.Name})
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
		"If the API stays away with both masters running, run `slipway restore --from %s`", staying, leaving, staying)
}

// SetDataAside moves what the task's master has of etcd's data out of the way, and says where.
func SetDataAside(ctx context.Context, task *run.Task) error {
	state, master := task.State(), task.Member()
	if err := Check(ActSetDataAside, present(state, master)); err != nil {
		return err
	}
	aside, err := etcd.SetAside(ctx, task.Node(), state.Kubeadm.EtcdDataDir(), time.Now())
	if err == nil && aside != "" {
		task.Warn("what " + master.Label() + " had of etcd's data is kept in " + aside + ": delete that once the cluster is healthy")
	}
	return err
}

// GiveUpMembers fails unless the task's master may become etcd's only member. A majority may have come back while the user was asked.
func GiveUpMembers(ctx context.Context, task *run.Task) error {
	state := task.State()
	client, err := state.Observer.Etcd(task.Member().Machine)
	if err != nil {
		return err
	}
	defer client.Close()
	brief, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	now := present(state, task.Member())
	if client.Health(brief) == nil {
		// An earlier run may have got this far.
		members, _ := client.Members(ctx)
		now.Majority = len(members) != 1
	}
	return Check(ActGiveUpMembers, now)
}

// ReplaceData gives the task's master the data in which it is the only member, and says where its earlier data is.
func ReplaceData(ctx context.Context, task *run.Task, alone etcd.Founding) error {
	if err := Check(ActGiveUpMembers, present(task.State(), task.Member())); err != nil {
		return err
	}
	aside, err := alone.Replace(ctx, task.Node(), time.Now())
	if err == nil {
		task.Warn("what " + task.Member().Label() + " had of etcd's data is kept in " + aside + ": delete that once the cluster is healthy")
	}
	return err
}
