package controlplane

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/run"
)

var errVotes = errors.New("the member has its vote")

// untilItVotes ends join as soon as the task's master has gained a vote in etcd. kubeadm would go on to wait for
// that member to serve, which often takes seven seconds more: the next master can use them. The API server waits instead.
func untilItVotes(ctx context.Context, task *run.Task, join func(context.Context, *run.Task) error) error {
	state := task.State()
	client, err := state.Observer.Etcd(state.Leader.Machine)
	if err != nil {
		return err
	}
	defer client.Close()
	// A member that votes already may still lack its manifest.
	if members, err := client.Members(ctx); err != nil || votes(members, task.Member().Name) {
		return join(ctx, task)
	}

	joining, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		if run.Poll(joining, 2*run.Briskly, func(ctx context.Context) bool {
			members, err := client.Members(ctx)
			return err == nil && votes(members, task.Member().Name)
		}) == nil {
			stop(errVotes)
		}
	})
	err = join(joining, task)
	stop(nil)
	if watching.Wait(); errors.Is(context.Cause(joining), errVotes) {
		return nil
	}
	return err
}

// votes goes by the name, which a member has only once it has run.
func votes(members []etcd.Member, name string) bool {
	return slices.ContainsFunc(members, func(m etcd.Member) bool { return m.Name == name && !m.Learner })
}
