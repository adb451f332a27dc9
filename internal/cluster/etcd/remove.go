package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
)

// unusedKey is never stored, so deleting it changes no data.
const unusedKey = "/slipway/unused"

// HandOver has this member, if it leads, pass the leadership to another, and returns once that one has it.
func (c *Client) HandOver(ctx context.Context, successor Member) error {
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	err := retry(ctx, func() error {
		_, err := c.api.MoveLeader(ctx, successor.ID)
		return err
	})
	if err != nil && !errors.Is(err, rpctypes.ErrNotLeader) {
		return fmt.Errorf("make %s etcd's leader: %w", successor, err)
	}
	return nil
}

// Remove takes a member out, if it is one, and returns once the member spoken to has that on disk.
//
// A member saves how far its log is committed only with a further entry. The last of two that
// crashes between the removal and that entry waits for the other's vote for ever. It should lead,
// or the entry must wait for an election: see [Client.HandOver].
func (c *Client) Remove(ctx context.Context, member Member) error {
	ctx, cancel := context.WithTimeout(ctx, 6*patience)
	defer cancel()
	err := retry(ctx, func() error {
		defer c.keepWriting(ctx)()
		_, err := c.api.MemberRemove(ctx, member.ID)
		return err
	})
	if err == nil || errors.Is(err, rpctypes.ErrMemberNotFound) {
		err = retry(ctx, func() error { return c.flush(ctx) })
	}
	if err != nil {
		return fmt.Errorf("remove %s from etcd: %w", member, err)
	}
	return nil
}

// keepWriting sends entries until stop is called. One then follows a removal at once, however long
// the way to the member is.
func (c *Client) keepWriting(ctx context.Context) (stop func()) {
	const interval, mostUnanswered = time.Millisecond, 256
	ctx, cancel := context.WithCancel(ctx)
	var writes errgroup.Group
	writes.SetLimit(mostUnanswered)
	writes.Go(func() error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			writes.TryGo(func() error {
				_, err := c.api.Delete(ctx, unusedKey)
				return err
			})
		}, interval)
		return nil
	})
	return func() {
		cancel()
		_ = writes.Wait() // flush makes sure of the one that counts
	}
}

// flush returns once a further entry is on the member's disk.
func (c *Client) flush(ctx context.Context) error {
	// A read waits for an election, where a write would be lost and time out.
	_, err := c.api.Get(ctx, unusedKey)
	if err == nil {
		_, err = c.api.Delete(ctx, unusedKey)
	}
	return err
}

// retry repeats a request while etcd is not ready for it: it trusts only peers that have been connected
// for five seconds, and an election may be under way.
func retry(ctx context.Context, request func() error) (err error) {
	transient := []error{rpctypes.ErrUnhealthy, rpctypes.ErrTimeout, rpctypes.ErrTimeoutDueToLeaderFail, rpctypes.ErrNoLeader, rpctypes.ErrLeaderChanged}
	// When time runs out, etcd's last answer says more than the deadline does.
	_ = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(context.Context) (bool, error) {
		err = request()
		return !slices.ContainsFunc(transient, func(cause error) bool { return errors.Is(err, cause) }), nil
	})
	return err
}
