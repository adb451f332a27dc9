package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/drivers/logged"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

func down(state *run.State, powers ...infradriver.State) []*run.Member {
	return slices.DeleteFunc(state.Members(), func(m *run.Member) bool { return m.Err != nil || !slices.Contains(powers, m.Power) })
}

// due adds to the machines that are down those whose ports are to change. A stopped one gets its new ports
// as it starts, since its old ones may be taken.
func due(state *run.State, powers ...infradriver.State) []*run.Member {
	return slices.DeleteFunc(state.Members(), func(m *run.Member) bool {
		return m.Err != nil || (!slices.Contains(powers, m.Power) && !m.GetsOtherPorts() && !m.Ports.Interrupted)
	})
}

// provideMachines fetches the base and brings up the containers, and plans again with what these tell.
func (p *preflight) provideMachines(ctx context.Context) error {
	state := p.task.State()
	shown := state.Plan
	p.request.Agreed = shown
	if len(down(state, infradriver.Absent)) > 0 {
		state.Fresh.Store(!slices.ContainsFunc(state.Nodes, (*run.Member).Holds))
	}
	outdated := len(shown.Fetch) > 0
	if outdated {
		if err := state.Store.FetchBase(ctx, p.task, p.wanted, shown.Fetch); err != nil {
			return err
		}
		state.Observer.Forget() // the nodes were asked without the base's files
	}
	// Nothing is made before the Clusterfile has been held against the record.
	if shown.Asleep {
		if err := p.bringUp(ctx, due(state, infradriver.Stopped)); err != nil {
			return err
		}
		outdated = false
	}
	if needed := due(state, infradriver.Stopped, infradriver.Absent); len(needed) > 0 || outdated {
		if err := p.bringUp(ctx, needed); err != nil {
			return err
		}
	}
	if state.Operator.Accepted != nil {
		state.Operator.Accepted()
	}
	if shown.Asleep {
		return p.showPlan(ctx)
	}
	return nil
}

func (p *preflight) bringUp(ctx context.Context, needed []*run.Member) error {
	state, machines := p.task.State(), run.Opened(needed)
	republish := false
	for _, member := range needed {
		if member.GetsOtherPorts() {
			p.task.Step("change the ports of " + member.Label())
			member.MarkRestarted()
			republish, p.restarted = true, true
		}
	}
	err := state.Driver.Create(ctx, machines, infradriver.Setup{
		Progress: p.task, Republish: republish,
		Template: &infradriver.Template{Key: install.TemplateKey(p.wanted.BaseImage.Digest + p.wanted.Base.Digest), Prepare: p.prepareTemplate},
	})
	if slices.ContainsFunc(machines, func(m *infradriver.Machine) bool { return m.State == infradriver.Running }) {
		state.Changed.Store(true)
	}
	if err != nil {
		return err
	}
	return p.plan(ctx)
}

// scratchProgress shows work on a scratch node, which is no change to the cluster.
type scratchProgress struct{ *run.Task }

func (p scratchProgress) Step(what string) { p.Await("node image: " + what) }

func (p *preflight) prepareTemplate(ctx context.Context, node infradriver.Node) error {
	node = logged.Node(node, func(text string) { p.task.Log("node image: " + text) })
	known, err := facts.Gather(ctx, node, plan.Questions(p.wanted))
	if err != nil {
		return err
	}
	if problems := plan.CheckSystem(known); len(problems) > 0 {
		return errors.Join(problems...)
	}
	from, err := p.task.State().Store.Base(ctx, p.task, p.wanted, known.Arch)
	if err != nil {
		return err
	}
	installation, err := install.TemplatePlan(from, known)
	if err != nil {
		return err
	}
	return installation.Apply(ctx, node, scratchProgress{p.task})
}
