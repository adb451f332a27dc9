package phases

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Preflight gathers facts and judges them: first of the machines that exist, then of those that
// it creates.
func Preflight() Phase {
	return Phase{Name: "Preflight", Left: surveyMachines, Do: createMachines}
}

func surveyMachines(ctx context.Context, public *Task) ([]string, error) {
	task := public.inner()
	state := task.Cluster()
	if err := state.Open(ctx); err != nil {
		return nil, err
	}
	if err := gatherAndJudge(ctx, task); err != nil {
		return nil, err
	}
	var left []string
	for _, member := range state.Members {
		if member.Err == nil && member.State == infradriver.Absent {
			left = append(left, "create "+member.Name())
		} else if member.Err == nil && member.State == infradriver.Stopped {
			left = append(left, "start "+member.Name())
		}
	}
	for _, node := range state.Record.Nodes {
		if !slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Name() == node.Name }) {
			task.Warn("node " + node.Name + " is in the cluster but not in the Clusterfile; it is kept")
		}
	}
	return left, nil
}

func createMachines(ctx context.Context, public *Task) error {
	task := public.inner()
	state := task.Cluster()
	exists := func(m *run.Member) bool { return m.State != infradriver.Absent }
	state.Fresh.Store(!slices.ContainsFunc(state.All(), exists))
	needed := slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool {
		return m.Err != nil || m.State == infradriver.Running
	})
	err := state.Driver.Create(ctx, run.Machines(needed), infradriver.Setup{
		Progress: task,
		Template: &infradriver.Template{
			Key:     install.TemplateKey(state.Bases.Summary().Digest),
			Prepare: func(ctx context.Context, node infradriver.Node) error { return prepareTemplate(ctx, task, node) },
		},
	})
	if slices.ContainsFunc(needed, func(m *run.Member) bool { return m.State == infradriver.Running }) {
		state.Changed.Store(true)
	}
	if err != nil {
		return err
	}
	return gatherAndJudge(ctx, task)
}

// scratchProgress shows work on a scratch node, which is no change to the cluster.
type scratchProgress struct{ *run.Task }

func (p scratchProgress) Step(what string) { p.Await("node image: " + what) }

func prepareTemplate(ctx context.Context, task *run.Task, node infradriver.Node) error {
	bases := task.Cluster().Bases
	from, err := bases.Any(ctx, task)
	if err != nil {
		return err
	}
	node = task.Logged(node, "node image: ")
	known, err := facts.Gather(ctx, node, questions(from))
	if err != nil {
		return err
	}
	if problems := judgeSystem(known); len(problems) > 0 {
		return errors.Join(problems...)
	}
	if from, err = bases.For(ctx, task, known.Arch); err != nil {
		return err
	}
	plan, err := install.TemplatePlan(from, known)
	if err != nil {
		return err
	}
	return plan.Apply(ctx, node, scratchProgress{task})
}

// questions is all that any phase asks about a node.
func questions(from *base.Base) facts.Questions {
	asked := install.Questions(from)
	asked.Files = slices.Concat(asked.Files, manifests(), []string{kubeletConf, bootstrapConf, rootKubeconfig, containerdSocket})
	asked.Contents = append(asked.Contents, run.CACertPath)
	asked.Programs = requiredPrograms()
	return asked
}

func gatherAndJudge(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	if err := state.Gather(ctx, task, questions(from)); err != nil {
		return err
	}
	previous, err := state.Discover(ctx)
	if err != nil {
		return err
	}
	problems := judgeChange(state, previous, from)
	for _, member := range state.Members {
		problems.Add(member.Name(), judgeMember(state, member, previous))
	}
	if len(problems) > 0 {
		return problems
	}
	state.Record, err = nextRecord(state, previous, from)
	return err
}
