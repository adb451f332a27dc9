package phases

import (
	"slices"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/run"
)

// recordedMembers returns the nodes in the record. Each that has no Err yet gets the one that judge gives.
func recordedMembers(task *run.Task, record *cluster.Record, judge func(*run.Member, cluster.RecordNode) error) []*run.Member {
	all, members := task.Cluster().All(), []*run.Member{}
	for _, node := range record.Nodes {
		i := slices.IndexFunc(all, func(m *run.Member) bool { return m.Name() == node.Name })
		if i < 0 {
			task.Warn("node " + node.Name + " is in the cluster's record, but its machine was not found; it is left out")
			continue
		}
		if all[i].Err == nil {
			all[i].Err = judge(all[i], node)
		}
		members = append(members, all[i])
	}
	return members
}
