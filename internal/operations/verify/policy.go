package verify

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
)

// enforcerContainer is the name under which the enforcer of NetworkPolicy has its log.
const enforcerContainer = "network-policy"

func checkEnforcer(ctx context.Context, task *run.Task) error {
	member := task.Member()
	// A new node has no pod traffic without it, so the test of that is enough.
	if !task.State().EnforcesPolicy() || member.Intent == plan.Add || member.Facts == nil || member.Facts.EnforcesPolicy {
		return nil
	}
	enforces, err := install.EnforcesPolicy(ctx, task.Node())
	if err == nil && !enforces {
		err = errors.New("it does not run, or gets no packets")
	}
	return err
}

// findDownEnforcer looks at both ends of the test traffic. Without its enforcer, a node's pods fail on every path.
func findDownEnforcer(ctx context.Context, task *run.Task) error {
	const down = "the enforcer of NetworkPolicy on %s is down or gets no packets: see its pod slipway-network-policy in kube-system"
	if enforces, err := install.EnforcesPolicy(ctx, task.Node()); err == nil && !enforces {
		return fmt.Errorf(down+"\n%s", task.Member().Label(), task.Evidence(ctx, enforcerContainer))
	}
	hub := task.State().Leader
	if enforces, err := install.EnforcesPolicy(ctx, hub.Logged(task)); err == nil && !enforces {
		return fmt.Errorf(down, hub.Label())
	}
	return nil
}
