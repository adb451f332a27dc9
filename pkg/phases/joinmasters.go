package phases

import "github.com/slipway/slipway/internal/operations/controlplane"

// JoinMasters brings up the other masters, all at once but for their entry into etcd.
func JoinMasters() Phase {
	return doing(controlplane.JoinMaster, Phase{Name: "JoinMasters", Nodes: func(task *Task) bool { return Masters(task) && !Leader(task) }})
}
