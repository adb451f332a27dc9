// Package preflight takes a run from its Clusterfile to its plan, before any change to the cluster.
package preflight

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/operations/guard"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// preflight keeps what each plan of the run starts from.
type preflight struct {
	task    *run.Task
	wanted  *desired.Cluster
	request plan.Request
	// restarted says that nodes have been restarted, so the next plan waits for the masters.
	restarted bool
}

// Steps observes and plans. Its steps show the plan, have it confirmed, and bring up the machines.
func Steps(ctx context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	p := &preflight{task: task, wanted: state.Cluster, request: state.Request}
	p.request.Now, p.request.NewUID = time.Now(), string(uuid.NewUUID())
	if err := p.plan(ctx); err != nil {
		return nil, err
	}
	warnOfAddons(ctx, task)
	probeDisks(ctx, task)
	steps.Note(plan.Implied, describe(state)...)
	steps.Add("", p.showPlan)
	steps.Add("", func(ctx context.Context) error { return guard.Confirm(ctx, task) })
	steps.Add("", p.provideMachines)
	return steps, nil
}

// plan is the whole way from the cluster to the run's plan: observe, decide, and try what no snapshot can tell.
func (p *preflight) plan(ctx context.Context) error {
	snap, err := p.observe(ctx)
	if err != nil {
		return err
	}
	if err := p.task.State().Store.Unpack(ctx, p.task, p.wanted, snap); err != nil {
		return err
	}
	made, err := plan.Make(p.wanted, snap, p.request)
	p.task.Adopt(made)
	problems, listed := errors.AsType[problem.List](err)
	if err != nil && !listed {
		return err
	}
	if problems = slices.Concat(problems, probeNetwork(ctx, p.task), probeFloatingIP(ctx, p.task)); err == nil {
		problems = append(problems, provision.Probe(ctx, p.task)...)
		problems = append(problems, probeAddons(ctx, p.task)...)
	}
	return problems.Err()
}

func (p *preflight) observe(ctx context.Context) (*snapshot.Snapshot, error) {
	observer := p.task.State().Observer
	scope := observe.Scope{Questions: new(plan.Questions(p.wanted)), Kubeadm: p.wanted.Kubeadm, Restores: p.request.Backup != nil}
	// A restore builds on nothing that runs, and opens no machine that only its backup names: that may be serving the original.
	if p.request.Backup != nil {
		snap, err := observer.Observe(ctx, p.task, scope)
		if err == nil && snap.Err != nil {
			p.task.Warn(snap.Err.Error())
		}
		return snap, err
	}
	scope.Bystander = plan.Bystanders(p.wanted, p.request)
	scope.Unlisted = func(snap *snapshot.Snapshot) ([]snapshot.Unlisted, error) {
		return plan.Unlisted(p.wanted, snap, p.request)
	}
	if scope.Await = observe.ListedMastersAfterALoss; p.request.Basis != nil || p.request.Prune || p.restarted {
		scope.Await = observe.ListedMasters
	}
	if _, err := observer.Observe(ctx, p.task, scope); err != nil {
		return nil, err
	}
	snap, err := observer.Inspect(ctx, p.task, snapshot.Inquiry{Data: true, AwaitStarting: true, Applications: true})
	if err != nil {
		return nil, err
	}
	return observer.Inspect(ctx, p.task, plan.Inquire(p.wanted, snap, p.request))
}

func (p *preflight) showPlan(ctx context.Context) error {
	if show := p.task.State().Operator.ShowPlan; show != nil {
		return show(ctx)
	}
	return nil
}

// describe lists Preflight's own work, for a dry run.
func describe(state *run.State) (lines []string) {
	for _, arch := range state.Plan.Fetch {
		lines = append(lines, "fetch "+state.BaseImage.Name+" for "+arch)
	}
	for _, member := range down(state, infradriver.Absent) {
		lines = append(lines, "create "+member.Label())
	}
	for _, member := range state.Members() {
		for _, step := range plan.PortSteps(&member.Node) {
			lines = append(lines, member.Label()+": "+step)
		}
	}
	for _, member := range down(state, infradriver.Stopped) {
		lines = append(lines, "start "+member.Label())
	}
	for _, member := range state.With(plan.Remove, plan.Forget) {
		lines = append(lines, "confirm removing "+member.Label())
	}
	if saved := state.Request.Backup; saved != nil {
		lines = append(lines, "restore the backup of "+saved.Created.Format(time.RFC3339))
	}
	return lines
}
