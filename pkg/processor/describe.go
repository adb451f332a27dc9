package processor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// describe joins what the driver, the record and the API each know of the nodes.
func (s *session) describe(ctx context.Context, record *records.Record) *Result {
	state := s.cluster
	result := &Result{Name: state.File.Metadata.Name, Changed: state.Changed.Load(), Nodes: []Node{}}
	if state.Leader != nil && state.Leader.API != nil {
		result.Endpoint = "https://" + s.endpoint()
	}
	if note, err := s.home.ReadNote(result.Name); err == nil && len(note.Kubeconfigs) > 0 {
		result.Kubeconfig = note.Kubeconfigs[0]
	}
	var reported []corev1.Node
	answers := state.API != nil && state.Leader.Loss == "" && state.API.Ready(ctx) == nil
	if answers {
		var err error
		reported, err = state.API.Nodes(ctx)
		answers = err == nil
	}
	for _, member := range state.All() {
		var inAPI *corev1.Node
		if i := slices.IndexFunc(reported, func(n corev1.Node) bool { return n.Name == member.Name() }); i >= 0 {
			inAPI = &reported[i]
		}
		node := Node{Name: nameOf(member), Driver: member.Host.Driver, Roles: roleNames(member.Host.Roles), Status: statusOf(member, inAPI, answers)}
		if !state.Holds(member) && !member.Disposable && !state.Changed.Load() {
			node.Status = NodeAbsent
		}
		recorded, inRecord := record.Node(member.Name())
		if record != nil && !inRecord && inAPI != nil {
			node.Status = NodeUnrecorded
		}
		node.Ready = node.Status == NodeReady
		if node.Address = cmp.Or(primaryAddress(recorded), member.Host.Address); node.Address == "" && member.Address.IsValid() {
			node.Address = member.Address.String()
		}
		if inAPI != nil {
			node.Version, node.Cordoned = inAPI.Status.NodeInfo.KubeletVersion, inAPI.Spec.Unschedulable
		}
		result.Nodes = append(result.Nodes, node)
	}
	if record == nil {
		return result
	}
	add := func(nodes []records.Node, status NodeStatus) {
		for _, node := range nodes {
			if !slices.ContainsFunc(result.Nodes, func(n Node) bool { return n.Name == node.Name }) {
				result.Nodes = append(result.Nodes, Node{Name: node.Name, Address: primaryAddress(node), Roles: roleNames(node.Roles), Status: status})
			}
		}
	}
	add(record.Nodes, NodeAbsent)
	add(record.Unrecorded(reported), NodeUnrecorded)
	return result
}

func statusOf(member *run.Member, inAPI *corev1.Node, apiAnswers bool) NodeStatus {
	switch {
	case member.State == infradriver.Absent:
		return NodeAbsent
	case errors.Is(member.Err, infradriver.ErrUnreachable) || (member.State == infradriver.Running && member.Node == nil):
		return NodeUnreachable
	case member.State == infradriver.Stopped:
		return NodeStopped
	case !apiAnswers:
		return NodeUnknown
	case kube.Ready(inAPI):
		return NodeReady
	case kube.Registered(inAPI):
		return NodeNotReady
	}
	return NodeNotJoined
}

func roleNames(roles []clusterfile.Role) []string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return names
}

func primaryAddress(node records.Node) string {
	if len(node.Addresses) == 0 {
		return ""
	}
	return node.Addresses[0].Addr().String()
}

// nameOf is how describe names a member.
func nameOf(member *run.Member) string { return cmp.Or(member.Name(), member.Label()) }
