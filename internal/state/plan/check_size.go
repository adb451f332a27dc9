package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/state/problem"
)

// recordReserve is kept free for what a cluster's life adds to its record: removed nodes, images and history.
const recordReserve = 256 << 10

// checkRecordSize finds a cluster whose record would not fit its Secret. One that does not grow may use the reserve.
func checkRecordSize(p *planner) (problems problem.List) {
	room := corev1.MaxSecretSize
	if p.previous == nil || len(p.Record.Nodes) > len(p.previous.Nodes) {
		room -= recordReserve
	}
	if size := len(p.Record.Encode()); size > room {
		problems.Addf("", "the record of these %d nodes would take %d KiB, and has room for %d: use fewer nodes, or list hosts with the same settings in one group",
			len(p.Record.Nodes), size>>10, room>>10)
	}
	return problems
}
