// Package power starts and stops a cluster's containers.
package power

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Find observes the whole cluster, and refuses one that has nothing to start or stop.
func Find(ctx context.Context, task *run.Task) (run.Steps, error) {
	state := task.State()
	snap, err := task.Observe(ctx, observe.Scope{})
	if err != nil {
		return nil, err
	}
	task.Adopt(plan.KeepAll(state.File, snap))
	found := slices.Concat(containers(state, infradriver.Running), containers(state, infradriver.Stopped))
	if len(found) == 0 {
		return nil, fmt.Errorf("cluster %s has no containers, and Slipway does not start or stop SSH hosts", state.File.Metadata.Name)
	}
	var problems problem.List
	for _, member := range found {
		if !errors.Is(member.Err, infradriver.ErrUnreachable) {
			// That the Clusterfile describes the container otherwise does not matter here.
			member.SetErr(nil)
		} else if member.Power == infradriver.Stopped { // paused
			problems.Add(member.Label(), member.Err)
		}
	}
	return nil, problems.Err()
}

func containers(state *run.State, power infradriver.State) []*run.Member {
	return state.Those(func(m *run.Member) bool { return m.Disposable && m.Power == power })
}

func mentionHosts(task *run.Task) {
	var hosts []string
	for _, member := range task.State().Those(func(m *run.Member) bool { return !m.Disposable }) {
		hosts = append(hosts, member.Label())
	}
	if len(hosts) > 0 {
		task.Warn("SSH hosts are left as they are: " + strings.Join(hosts, ", "))
	}
}
