package phases

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Preflight gathers facts and judges them: first of the machines that exist, then of those that
// it creates.
func (builtin) Preflight() Phase {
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
	for _, arch := range missingArchitectures(state) {
		left = append(left, "fetch "+state.Bases.Summary().Name+" for "+arch)
	}
	for _, member := range state.Members {
		if member.Err == nil && member.State == infradriver.Absent {
			left = append(left, "create "+member.Label())
		} else if member.Err == nil && member.State == infradriver.Stopped {
			left = append(left, "start "+member.Label())
		}
	}
	for _, member := range state.Leaving {
		left = append(left, "confirm removing "+member.Label())
	}
	for _, node := range state.Removal.Unrecorded {
		left = append(left, "confirm removing "+node.Name)
	}
	return left, nil
}

func gatherAndJudge(ctx context.Context, task *run.Task) error {
	state := task.Cluster()
	from, err := state.Bases.Any(ctx, task)
	if err != nil {
		return err
	}
	asked, err := questions(state, from)
	if err != nil {
		return err
	}
	if err := state.Gather(ctx, task, asked); err != nil {
		return err
	}
	previous, err := discover(ctx, task, asked)
	if err != nil {
		return err
	}
	if err := errors.Join(checkData(ctx, task, previous), skipUnreachable(ctx, task)); err != nil {
		return err
	}
	revisions, err := nextHistory(state, previous)
	if err != nil {
		return err
	}
	if state.Kubeadm, err = mergeKubeadm(state.File, from, traitsOf(state, previous, from)); err != nil {
		return err
	}
	problems := planRolls(ctx, state, previous, from)
	for _, member := range state.Members {
		problems.Add(member.Label(), judgeMember(state, member, previous, from))
	}
	if mayFound(state, state.Leader) {
		problems.Add("", etcdFolders(state.Kubeadm).Check())
	}
	warnOfRisks(task)
	problems = slices.Concat(problems, judgeTogether(state), judgeArchitectures(state),
		judgeChange(state, previous), judgePatches(ctx, task, previous, from), judgeRemovals(ctx, task, previous), judgeReach(ctx, task))
	if len(problems) > 0 {
		return problems
	}
	if state.Record, err = nextRecord(state, previous, from); err != nil {
		return err
	}
	if state.Record.Served, err = servedImages(ctx, task, previous); err != nil {
		return err
	}
	if err := recordImages(ctx, task, previous); err != nil {
		return err
	}
	planHooks(state, previous)
	planLeavingHooks(state, previous)
	if state.Record.History = revisions; len(revisions) == 0 {
		state.Record.History = history.Start(state.Record.UID)
	}
	state.Record.Follow(previous)
	state.Revised = previous != nil && state.Record.Generation != previous.Generation
	return slices.Concat(judgeTunnels(state), judgeCopies(ctx, task)).Err()
}

// checkData has etcd read its data, and refuses a run on a cluster that it could not bring back.
func checkData(ctx context.Context, task *run.Task, previous *records.Record) error {
	state := task.Cluster()
	state.AwaitStartingEtcd(ctx, task, previous)
	problems := state.CheckEtcd(ctx, previous)
	if err := state.CheckData(previous); err != nil {
		return err
	}
	// What concerns one master may be repaired, or that master removed.
	return slices.DeleteFunc(problems, func(p run.Problem) bool { return p.Node != "" }).Err()
}
