package phases

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

func createMachines(ctx context.Context, public *Task) error {
	task := public.inner()
	state := task.Cluster()
	if confirm := state.Removal.Confirm; confirm != nil && len(state.Departing()) > 0 {
		if err := confirm(ctx, state.Departing()); err != nil {
			return err
		}
	}
	state.Fresh.Store(!slices.ContainsFunc(state.All(), state.Holds))
	fetches := len(missingArchitectures(state)) > 0
	if err := fetchBase(ctx, task); err != nil {
		return err
	}
	machines := func(states ...infradriver.State) []*run.Member {
		return slices.DeleteFunc(slices.Clone(state.Members), func(m *run.Member) bool { return m.Err != nil || !slices.Contains(states, m.State) })
	}
	// Nothing is made before the Clusterfile has been held against the record.
	if state.Created = true; state.Asleep() {
		if err := bringUp(ctx, task, machines(infradriver.Stopped)); err != nil {
			return err
		}
		fetches = false
	}
	if needed := machines(infradriver.Stopped, infradriver.Absent); len(needed) > 0 || fetches {
		return bringUp(ctx, task, needed)
	}
	return nil
}

// bringUp makes or starts machines, and judges the cluster again with them.
func bringUp(ctx context.Context, task *run.Task, needed []*run.Member) error {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	err = state.Driver.Create(ctx, run.Machines(needed), infradriver.Setup{
		Progress: task,
		Template: &infradriver.Template{
			Key:     install.TemplateKey(state.Bases.Summary().Digest + from.Digest),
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
	asked, err := questions(task.Cluster(), from)
	if err != nil {
		return err
	}
	known, err := facts.Gather(ctx, node, asked)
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

// missingArchitectures are those that nodes have and the store's base lacks. A container that is
// still to be made is taken to have this machine's, if the base has none at all.
func missingArchitectures(state *run.Cluster) []string {
	var missing []string
	for _, member := range state.Members {
		if member.Facts != nil && !state.Bases.Has(member.Facts.Arch) {
			missing = append(missing, member.Facts.Arch)
		} else if member.Facts == nil && member.Err == nil && len(state.Bases.Summary().Platforms) == 0 {
			missing = append(missing, runtime.GOARCH)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// fetchBase completes the base, and forgets the facts, which were asked for without its files.
func fetchBase(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	missing := missingArchitectures(state)
	if len(missing) == 0 {
		return nil
	}
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	for _, member := range state.All() {
		member.Facts = nil
	}
	return state.Bases.Fetch(ctx, task, from, missing)
}
