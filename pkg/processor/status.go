package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/facts"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// ErrNoCluster is wrapped by the error for a cluster that does not exist.
var ErrNoCluster = errors.New("there is no cluster")

// Find returns what stands for a cluster's Clusterfile in [Status], [Kubeconfig] and [Reset].
// An empty name means the only cluster that is known.
func Find(ctx context.Context, name string, _ Options) (*clusterfile.Clusterfile, error) {
	if name == "" {
		names, err := infradriver.Clusters(ctx)
		switch {
		case err != nil:
			return nil, refusal(ctx, "", err)
		case len(names) == 0:
			return nil, &Error{Code: CodeRefused, Err: ErrNoCluster}
		case len(names) > 1:
			return nil, &Error{Code: CodeInvalid, Err: fmt.Errorf("there are several clusters (%s): choose one with --cluster", strings.Join(names, ", "))}
		}
		name = names[0]
	}
	return &clusterfile.Clusterfile{Metadata: clusterfile.Metadata{Name: name}}, nil
}

// List describes every cluster that is known.
func List(ctx context.Context, opts Options) ([]*Result, error) {
	names, err := infradriver.Clusters(ctx)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	results := []*Result{}
	for _, name := range names {
		file, err := Find(ctx, name, opts)
		if err != nil {
			return nil, err
		}
		result, err := Status(ctx, file, opts)
		if ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			// One broken cluster must not hide the others.
			(&emitter{handle: opts.Events}).emit(Event{Kind: EventWarning, Message: name + ": " + err.Error()})
			result = &Result{Name: name, Nodes: []Node{}}
		}
		results = append(results, result)
	}
	return results, nil
}

// Status describes a cluster as it is now, and changes nothing.
func Status(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	record, err := s.survey(ctx)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return s.describe(ctx, record), nil
}

// survey opens the cluster and finds its API and its record, which may be nil.
func (s *session) survey(ctx context.Context) (*cluster.Record, error) {
	state := s.cluster
	if err := state.Open(ctx); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(state.All(), func(m *run.Member) bool { return m.State != infradriver.Absent }) {
		return nil, fmt.Errorf("%w named %s", ErrNoCluster, state.File.Metadata.Name)
	}
	if err := state.Gather(ctx, run.NewTask(state, nil, reporter{emitter: s.events}, false), facts.Questions{}); err != nil {
		return nil, err
	}
	return state.Discover(ctx)
}

// describe joins what the driver, the record and the API each know of the nodes.
func (s *session) describe(ctx context.Context, record *cluster.Record) *Result {
	state := s.cluster
	result := &Result{Name: state.File.Metadata.Name, Changed: state.Changed.Load(), Nodes: []Node{}}
	if state.Leader != nil && state.Leader.API != nil {
		result.Endpoint = "https://" + state.Leader.API.Endpoint
	}
	if note, err := s.home.ReadNote(result.Name); err == nil && len(note.Kubeconfigs) > 0 {
		result.Kubeconfig = note.Kubeconfigs[0]
	}
	var reported []corev1.Node
	answers := state.API != nil && state.API.Ready(ctx) == nil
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
		node := Node{Name: member.Name(), Driver: member.Host.Driver, Roles: roleNames(member.Host.Roles), Status: statusOf(member, inAPI, answers)}
		node.Ready = node.Status == NodeReady
		if member.Address.IsValid() {
			node.Address = member.Address.String()
		}
		if inAPI != nil {
			node.Version = inAPI.Status.NodeInfo.KubeletVersion
		}
		result.Nodes = append(result.Nodes, node)
	}
	if record == nil {
		return result
	}
	for _, recorded := range record.Nodes {
		if !slices.ContainsFunc(result.Nodes, func(n Node) bool { return n.Name == recorded.Name }) {
			result.Nodes = append(result.Nodes, Node{
				Name: recorded.Name, Address: recorded.Address.String(), Roles: roleNames(recorded.Roles), Status: NodeAbsent,
			})
		}
	}
	return result
}

func statusOf(member *run.Member, inAPI *corev1.Node, apiAnswers bool) NodeStatus {
	switch {
	case member.State == infradriver.Absent:
		return NodeAbsent
	case errors.Is(member.Err, infradriver.ErrUnreachable):
		return NodeUnreachable
	case member.State == infradriver.Stopped:
		return NodeStopped
	case !apiAnswers:
		return NodeUnknown
	case cluster.Ready(inAPI):
		return NodeReady
	case cluster.Registered(inAPI):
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
