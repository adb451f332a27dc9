package processor

import (
	"cmp"
	"fmt"

	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// describe gives a snapshot the form of a Result.
func (s *session) describe(snap *snapshot.Snapshot) *Result {
	result := &Result{Name: s.state.File.Metadata.Name, Changed: s.state.Changed.Load(), Nodes: []Node{}}
	if snap.Leader != nil && snap.Leader.Endpoint != "" {
		result.Endpoint = "https://" + s.endpoint(snap.Leader, snap.Record)
	}
	if note, err := s.home.ReadNote(result.Name); err == nil && len(note.Kubeconfigs) > 0 {
		result.Kubeconfig = note.Kubeconfigs[0]
	}
	for _, entry := range health.Nodes(snap) {
		node := Node{Name: entry.Name, Address: entry.Address, Roles: roleNames(entry.Roles), Status: NodeStatus(entry.Status), Ready: entry.Status == health.Ready}
		if machine := entry.Machine; machine != nil {
			if node.Driver = machine.Host.Driver; machine.Object != nil {
				node.Version, node.Cordoned = machine.Object.Status.NodeInfo.KubeletVersion, machine.Object.Spec.Unschedulable
			}
			for _, port := range machine.Ports.Published {
				node.Ports = append(node.Ports, port.String())
			}
		}
		result.Nodes = append(result.Nodes, node)
	}
	return result
}

func roleNames(roles []clusterfile.Role) []string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return names
}

// whyUnusable explains a machine that cannot be asked anything.
func whyUnusable(machine *observe.Machine) error {
	return cmp.Or(machine.Err, fmt.Errorf("the node is %s", machine.Power))
}
