package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	// attempt is how long one probe keeps trying.
	attempt = 16 * time.Second
	// settling is how long traffic may fail although CoreDNS is ready. By then nothing is still starting.
	settling = 90 * time.Second
)

func trafficStep() run.Step {
	return run.Step{What: "wait for pod traffic and cluster DNS", Kind: plan.Wait, Needed: run.IfAPIAnswers(trafficLeft), Do: awaitTraffic}
}

func trafficLeft(ctx context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	// The pass before has tested it, and this one is about applications, none of which is the pod network.
	if state := task.State(); state.Request.FollowsUp && state.HasPodNetwork() && task.Member().Started() {
		return false, nil
	}
	return !task.Member().Started() || checkTraffic(task, sendTraffic(ctx, task, 0)) != nil, nil
}

func awaitTraffic(ctx context.Context, task *run.Task) error {
	logs := []string{"kube-proxy", "coredns"}
	// The record says so too, and `start` has no base to ask.
	enforced := task.State().Record().NetworkPolicy == clusterfile.PolicyEnforce
	if enforced {
		logs = append(logs, enforcerContainer)
	}
	var last error
	err := task.Watch(ctx, "pod traffic and cluster DNS", logs, func(ctx context.Context) error {
		for starting := time.Now(); time.Since(starting) < settling; {
			traffic := sendTraffic(ctx, task, attempt)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if last = checkTraffic(task, traffic); last == nil {
				return nil
			} else if traffic.DNSPods == 0 {
				starting = time.Now()
			}
			if err := run.Pause(ctx, 2*run.Briskly); err != nil {
				return err
			}
		}
		return errors.New("the pod network does not work")
	})
	if err == nil || last == nil {
		return err
	}
	if enforced && ctx.Err() == nil {
		last = cmp.Or(findDownEnforcer(ctx, task), last)
	}
	return fmt.Errorf("%w\n%w", err, last)
}

func sendTraffic(ctx context.Context, task *run.Task, patience time.Duration) *snapshot.Traffic {
	state := task.State()
	test := observe.TrafficTest{API: state.API, Record: state.Record(), Hub: state.Leader.Machine, Server: run.Shared[observe.HubServer](task)}
	return test.From(ctx, task, task.Member().Machine, patience)
}

// checkTraffic passes the warnings on only when nothing is wrong, since that ends the wait.
func checkTraffic(task *run.Task, traffic *snapshot.Traffic) error {
	problems, warnings := health.CheckTraffic(traffic)
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	for _, warning := range warnings {
		task.Warn(warning)
	}
	return nil
}
