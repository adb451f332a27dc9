package processor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Health is a Result with all that is wrong with the cluster.
type Health struct {
	Result
	// Healthy says that there are no Problems.
	Healthy bool `json:"healthy"`
	// Kubernetes is the version in the cluster's record.
	Kubernetes string `json:"kubernetes"`
	// Etcd is empty if etcd is external, or cannot be asked.
	Etcd     []EtcdMember `json:"etcd"`
	Problems []Problem    `json:"problems"`
	// Warnings are of what will become a problem.
	Warnings []string `json:"warnings"`
}

// EtcdMember describes one member of the cluster's etcd.
type EtcdMember struct {
	// ID is in hex, as etcd's own tools show it.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Learner bool   `json:"learner"`
	Healthy bool   `json:"healthy"`
}

// Problem is one thing that makes a cluster unhealthy.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Node is empty for the cluster as a whole.
	Node    string `json:"node"`
	Message string `json:"message"`
}

// ProblemKind says what a Problem is about. Later releases may add more.
type ProblemKind string

// The values of ProblemKind.
const (
	ProblemNode        ProblemKind = "node"
	ProblemAPI         ProblemKind = "api"
	ProblemEtcd        ProblemKind = "etcd"
	ProblemCertificate ProblemKind = "certificate"
	// ProblemVolume is a volume whose data is missing.
	ProblemVolume ProblemKind = "volume"
	// ProblemDrift is what [Apply] repairs.
	ProblemDrift ProblemKind = "drift"
)

// CheckHealth looks deeper than [Status]: at etcd, the certificates, and each node's drift from the
// cluster's record. It needs no image, and changes nothing. An unhealthy cluster is not an error.
func CheckHealth(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Health, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	record, err := s.survey(ctx)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	health := s.health(ctx, record, s.examine(ctx, record))
	if ctx.Err() != nil {
		return nil, refusal(ctx, "", context.Cause(ctx))
	}
	return health, nil
}

func (h *Health) addf(kind ProblemKind, node, format string, args ...any) {
	h.Problems = append(h.Problems, Problem{Kind: kind, Node: node, Message: fmt.Sprintf(format, args...)})
}

func (s *session) health(ctx context.Context, record *records.Record, examined []examination) *Health {
	state := s.cluster
	health := &Health{Etcd: []EtcdMember{}, Problems: []Problem{}, Warnings: []string{}}
	hasData := health.checkData(ctx, state, record)
	health.Result = *s.describe(ctx, record)
	if record != nil {
		health.Kubernetes = record.Kubernetes
	}
	if !hasData {
		return health
	}
	health.checkCopies(state, examined)
	health.judgeNodes(state, record)
	health.judgeAPI(examined)
	if state.Authority != nil {
		if members, err := state.EtcdMembers(ctx); err != nil {
			health.addf(ProblemEtcd, "", "etcd does not answer: %v", err)
		} else if members != nil {
			health.judgeEtcd(members, record)
		}
	}
	s.judgeCertificates(health, time.Now())
	s.judgeDrift(ctx, health, record, examined)
	health.Healthy = len(health.Problems) == 0
	return health
}

func (h *Health) judgeNodes(state *run.Cluster, record *records.Record) {
	members := state.All()
	for i, node := range h.Nodes {
		_, recorded := record.Node(node.Name)
		switch {
		case node.Status == NodeReady, node.Status == NodeUnknown: // the latter is the API's problem
		case node.Status == NodeUnrecorded:
			flag := map[bool]string{true: "--masters", false: "--nodes"}[slices.Contains(node.Roles, string(clusterfile.RoleMaster))]
			h.addf(ProblemNode, node.Name, "this Node is not in the cluster's record, so its pods may have no network; `slipway scale-down %s %s` removes it", flag, node.Name)
		case node.Status == NodeStopped && members[i].Err == nil:
			h.addf(ProblemNode, node.Name, "the container is stopped; `slipway start` starts it")
		case node.Status == NodeAbsent && record != nil && !recorded:
			h.addf(ProblemNode, node.Name, "the node is in the Clusterfile but not in the cluster; `slipway apply` adds it")
		case node.Status == NodeAbsent:
			h.addDrift(node.Name, "the node is gone, or has been wiped")
		case node.Status == NodeNotJoined:
			h.addDrift(node.Name, "the node has not joined")
		case node.Status == NodeNotReady:
			h.addf(ProblemNode, node.Name, "the node is not Ready")
		default:
			h.addf(ProblemNode, node.Name, "the node is %s: %v", node.Status, members[i].Err)
		}
	}
}

func (h *Health) judgeAPI(examined []examination) {
	for _, each := range examined {
		if each.apiErr != nil {
			h.addf(ProblemAPI, nameOf(each.member), "the API server is not ready: %s", brief(each.apiErr))
		} else if each.controllersErr != nil {
			h.addf(ProblemAPI, nameOf(each.member), "%s", brief(each.controllersErr))
		}
	}
	if !slices.ContainsFunc(h.Nodes, func(n Node) bool { return n.Ready || n.Status == NodeNotReady || n.Status == NodeNotJoined }) {
		h.addf(ProblemAPI, "", "the Kubernetes API does not answer")
	}
}

func (h *Health) judgeEtcd(members []etcd.Member, record *records.Record) {
	for _, member := range members {
		id := strconv.FormatUint(member.ID, 16)
		h.Etcd = append(h.Etcd, EtcdMember{ID: id, Name: member.Name, Learner: member.Learner, Healthy: member.Err == nil})
		switch node, _ := record.Node(member.Name); {
		case slices.ContainsFunc(h.Problems, func(p Problem) bool { return p.Kind == ProblemEtcd && p.Node == member.Name && p.Node != "" }):
			h.Etcd[len(h.Etcd)-1].Healthy = false
		case member.Learner:
			h.addf(ProblemEtcd, member.Name, "etcd member %s is a learner, left by an unfinished join; `slipway apply` goes on with that", id)
		case record != nil && !node.IsMaster():
			h.addf(ProblemEtcd, member.Name, "etcd member %s belongs to no master of the cluster", id)
		case member.Err != nil:
			h.addf(ProblemEtcd, member.Name, "etcd member %s is unhealthy: %s", id, brief(member.Err))
		}
	}
	if record == nil {
		return
	}
	for _, master := range record.Masters() {
		if !slices.ContainsFunc(members, func(m etcd.Member) bool { return m.Name == master.Name }) {
			h.addf(ProblemEtcd, master.Name, "the master is not a member of etcd")
		}
	}
}

// checkConditions finds what keeps pods off a Node that is Ready.
func (h *Health) checkConditions(nodes []corev1.Node) {
	troubles := []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}
	for _, node := range nodes {
		for _, condition := range node.Status.Conditions {
			if condition.Status == corev1.ConditionTrue && slices.Contains(troubles, condition.Type) {
				h.addf(ProblemNode, node.Name, "the node has the condition %s, and gets no new pods", condition.Type)
			}
		}
		if kube.CordonedForUpgrade(&node) {
			h.addDrift(node.Name, "an upgrade has left the node cordoned")
		} else if node.Spec.Unschedulable {
			h.Warnings = append(h.Warnings, node.Name+" is cordoned, and gets no new pods until `kubectl uncordon "+node.Name+"`")
		}
	}
	if len(nodes) > 0 && !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return !node.Spec.Unschedulable }) {
		h.addf(ProblemNode, "", "every node is cordoned, so no pod can start")
	}
}

// brief cuts an error down to a line; a failed /readyz lists every check.
func brief(err error) string {
	const longest = 200
	text := strings.Join(strings.Fields(err.Error()), " ")
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}
