package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// assignTurns puts the nodes that are unwell first, so that a run stops at one of them before it
// takes a healthy one out of service.
func (p *planner) assignTurns() {
	const (
		// Masters that lack a part go together, since none may be able to serve without the others.
		broken = iota
		begun
		down
		healthy
	)
	var masters, workers []*Node
	urgency, allWorkers := map[*Node]int{}, 0
	for _, node := range p.Members() {
		if !node.Host.IsMaster() {
			allWorkers++
		}
		if node.Upgrade == nil {
			continue
		}
		object := node.Object
		serves, touched := kube.Ready(object), node.Upgrade.Repairs || node.Upgrade.From.Towards != "" || len(node.Upgrade.Missing) > 0 || kube.CordonedForUpgrade(object)
		if node.Host.IsMaster() {
			masters, serves = append(masters, node), node.Serves
		} else {
			workers = append(workers, node)
		}
		switch {
		case touched && !serves:
			urgency[node] = broken
		case touched:
			urgency[node] = begun
		case !serves:
			urgency[node] = down
		default:
			urgency[node] = healthy
		}
	}
	byUrgency := func(a, b *Node) int { return urgency[a] - urgency[b] }
	slices.SortStableFunc(masters, byUrgency)
	for i, master := range masters {
		if urgency[master] != broken {
			master.Upgrade.Turn = 1 + i
		}
	}
	slices.SortStableFunc(workers, byUrgency)
	for i, worker := range workers {
		worker.Upgrade.Turn = i / cmp.Or(p.request.Batch, max(1, allWorkers/10))
	}
}

const finishWork = "finish the change that an earlier run began"

// Describe says what the node gets in its turn.
func (u *Upgrade) Describe() []string {
	switch {
	case u.OnlyProtects && !u.Protects:
		return []string{finishWork}
	case u.OnlyProtects:
		return []string{protectWork}
	case u.Protects:
		return append(u.describeChange(), protectWork)
	}
	return u.describeChange()
}

func (u *Upgrade) describeChange() []string {
	left := u.From.Upgrades(u.To)
	if len(left) == 0 && u.From.Settings != u.To.Settings {
		left = append(left, "take on the kubeadm settings")
	}
	if u.Repairs {
		return []string{"repair what the change needs of this master"}
	}
	if len(left) == 0 && (len(u.Missing) == 0 || u.From.Towards != "") {
		return []string{finishWork}
	}
	if len(u.Missing) > 0 && u.From.Towards == "" {
		left = append(left, "restore the static pod "+strings.Join(u.Missing, ", "))
	}
	return left
}

const protectWork = "keep etcd from starting an empty cluster if its data is ever lost (restarts etcd and the API server)"
