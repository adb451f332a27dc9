package restore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// checkEndpoint stops before kubeadm, which goes through the outside balancer, changes the cluster
// that the backup was taken from: that one accepts the same credentials.
func checkEndpoint(ctx context.Context, task *run.Task) error {
	state := task.State()
	if err := state.Records.Publish(ctx, state.API); err != nil {
		return err
	}
	var last error
	err := task.Watch(ctx, "api.endpoint to lead to the restored master", nil, func(ctx context.Context) (err error) {
		last, err = askEndpoint(ctx, task.Node(), state.Record())
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(err, last)
	}
	return err
}

// askEndpoint wants many answers in a row, each on a connection of its own, since a balancer may have
// both clusters behind it. last is why the latest request had none.
func askEndpoint(ctx context.Context, node infradriver.Node, record *records.Record) (last, err error) {
	const enough = 12
	for inARow := 0; inARow < enough; {
		var answer bytes.Buffer
		failure := node.Run(ctx, infradriver.Command{Stdout: &answer, Argv: []string{
			"/usr/local/bin/kubectl", "--kubeconfig", pki.Dir + "/admin.conf", "--request-timeout", "10s", "get", "--raw", records.SecretURL,
		}})
		switch {
		case ctx.Err() != nil:
			return last, context.Cause(ctx)
		case failure != nil:
			last, inARow = failure, 0
			_ = run.Pause(ctx, 300*time.Millisecond) // the next round sees ctx end
		case record.IsStoredAs(answer.Bytes()):
			inARow++
		default:
			return nil, fmt.Errorf("api.endpoint %s still leads to another copy of this cluster: point it at the new masters alone, or name another, and run this again", record.Endpoint)
		}
	}
	return nil, nil
}
