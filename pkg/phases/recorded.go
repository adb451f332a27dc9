package phases

import (
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// recordedMembers returns the nodes in the record. Each that has no Err yet gets the one that judge gives.
func recordedMembers(task *run.Task, record *records.Record, judge func(*run.Member, records.Node) error) []*run.Member {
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
