package runner

import (
	"context"

	"github.com/slipway/slipway/internal/apps/hooks"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
)

// withHooks gives each hook that is attached to a phase a stage of its own, with the action's name.
func withHooks(pipeline []phases.Phase) (stages []phases.Phase) {
	for _, phase := range pipeline {
		for _, action := range phase.PreHooks {
			stages = append(stages, hookStage(action))
		}
		stages = append(stages, phase)
		for _, action := range phase.PostHooks {
			stages = append(stages, hookStage(action))
		}
	}
	return stages
}

func hookStage(action clusterfile.Action) phases.Phase {
	stage := phases.Phase{Name: string(action), Start: phases.AfterAll, Gate: true}
	stage.Nodes = func(task *phases.Task) bool { return len(hooks.Due((*run.Task)(task).Member(), action)) > 0 }
	switch action {
	case clusterfile.PreInitHost:
		// It prepares one host, and holds back no other.
		stage.Start, stage.Gate = phases.AtOwnPace, false
	case clusterfile.PostCleanHost, clusterfile.PostReset:
		// One host must not keep a reset from the others. The guard keeps a container whose own hook has not run.
		stage.Gate = false
	case clusterfile.PostInstall, clusterfile.PostScaleUp, clusterfile.PostUpgrade:
		// These tell of a success.
		stage.Start, stage.Gate = phases.AfterSuccess, false
	}
	return Doing(func(_ context.Context, task *run.Task) (run.Steps, error) {
		return hooks.Steps(task.Member(), action), nil
	}, stage)
}
