package phases

import (
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	prepareUpgradeName = "PrepareUpgrade"
	upgradeMastersName = "UpgradeMasters"
	upgradeNodesName   = "UpgradeNodes"
	upgradeClusterName = "UpgradeCluster"
	finishUpgradeName  = "FinishUpgrade"
)

// upgradeNames are the phases that bring the running nodes up to date. Nothing else may touch a
// node before they have ended well.
func upgradeNames() []string {
	return []string{rejoinName, string(clusterfile.PreUpgrade), prepareUpgradeName, upgradeMastersName, upgradeNodesName, upgradeClusterName}
}

// withoutUpgrades fits phases into a pipeline that has none of upgradeNames.
func withoutUpgrades(pipeline []Phase) []Phase {
	for i := range pipeline {
		pipeline[i].Waits = slices.DeleteFunc(pipeline[i].Waits, func(name string) bool { return slices.Contains(upgradeNames(), name) })
	}
	return pipeline
}

func leadsUpgrade(task *Task) bool {
	state := task.inner().Cluster()
	return leads(task) && (state.Record.Rollout != nil || slices.ContainsFunc(state.Members, func(m *run.Member) bool { return m.Roll != nil }))
}
