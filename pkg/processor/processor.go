// Package processor has Slipway's pipelines, and the runner that takes a cluster through one.
package processor

import (
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
)

// ApplyPhases is the pipeline of [Apply].
func ApplyPhases() []phases.Phase {
	return []phases.Phase{
		builtin.Check(),
		builtin.Preflight(),
		builtin.RejoinEtcd(),
		builtin.Hooks(clusterfile.PreInstall),
		builtin.Hooks(clusterfile.PreScaleUp),
		builtin.Hooks(clusterfile.PreUpgrade),
		builtin.PrepareUpgrade(),
		builtin.UpgradeMasters(),
		builtin.UpgradeNodes(),
		builtin.UpgradeCluster(),
		builtin.Hooks(clusterfile.PreInitHost),
		builtin.Bootstrap(),
		builtin.Patch(),
		builtin.Init(),
		builtin.Evict(),
		builtin.JoinMasters(),
		builtin.JoinNodes(),
		builtin.Registry(),
		builtin.Addons(),
		builtin.GPUs(),
		builtin.Tidy(),
		builtin.Verify(),
		builtin.Hooks(clusterfile.PostInitHost),
		builtin.Hooks(clusterfile.PreGuest),
		builtin.Guest(),
		builtin.VerifyNetwork(),
		builtin.FinishUpgrade(),
		builtin.Hooks(clusterfile.PostUpgrade),
		builtin.Hooks(clusterfile.PostInstall),
		builtin.Hooks(clusterfile.PostScaleUp),
		builtin.Leave(),
		builtin.Reroute(),
	}
}

// resetPhases is the pipeline of [Reset].
func resetPhases(confirm phases.Phase) []phases.Phase {
	return []phases.Phase{
		builtin.Find(),
		confirm,
		builtin.Hooks(clusterfile.PreReset),
		builtin.Hooks(clusterfile.PreCleanHost),
		builtin.Clean(),
		builtin.Hooks(clusterfile.PostCleanHost),
		builtin.Hooks(clusterfile.PostReset),
		builtin.Remove(),
	}
}
