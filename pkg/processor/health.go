package processor

import (
	"context"
	"strconv"
	"time"

	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Health is a Result with all that is wrong with the cluster.
type Health struct {
	Result
	// Healthy says that there are no Problems.
	Healthy bool `json:"healthy"`
	// Kubernetes is the version in the cluster's record.
	Kubernetes string `json:"kubernetes"`
	// FloatingIP is nil unless the cluster has one.
	FloatingIP *FloatingIP `json:"floatingIP,omitempty"`
	// Etcd is empty if etcd is external, or cannot be asked.
	Etcd         []EtcdMember  `json:"etcd"`
	Applications []Application `json:"applications"`
	Problems     []Problem     `json:"problems"`
	// Warnings are of what will become a problem.
	Warnings []string `json:"warnings"`
}

// FloatingIP describes the address that the masters keep for the API.
type FloatingIP struct {
	Address string `json:"address"`
	// Holders are the masters that have it. In a healthy cluster that is one.
	Holders []string `json:"holders"`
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
	// ProblemNetwork is something that pods cannot reach.
	ProblemNetwork ProblemKind = "network"
	// ProblemApplication is one that is not ready, or has lost an object.
	ProblemApplication ProblemKind = "application"
	// ProblemBackup is a scheduled snapshot that has failed.
	ProblemBackup ProblemKind = "backup"
	// ProblemDrift is what [Apply] repairs.
	ProblemDrift ProblemKind = "drift"
)

// CheckHealth looks deeper than [Status]: at etcd, the certificates, traffic between pods, and each node's
// drift from the cluster's record. It needs no image, and changes nothing. An unhealthy cluster is not an error.
func CheckHealth(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Health, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	if _, err := s.task().Observe(ctx, observe.Scope{}); err != nil {
		return nil, refusal(ctx, "", err)
	}
	snap, err := s.state.Observer.Inspect(ctx, s.task(), health.Inquiry())
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return s.healthOf(snap), nil
}

func (s *session) healthOf(snap *snapshot.Snapshot) *Health {
	report := health.Check(snap, time.Now())
	result := &Health{
		Result: *s.describe(snap), Healthy: len(report.Problems) == 0,
		Applications: applicationsOf(report.Applications),
		Etcd:         []EtcdMember{}, Problems: []Problem{}, Warnings: append([]string{}, report.Warnings...),
	}
	if snap.Record != nil {
		result.Kubernetes = snap.Record.Kubernetes
		if address := snap.Record.FloatingIP; address.IsValid() {
			result.FloatingIP = &FloatingIP{address.String(), append([]string{}, report.FloatingHolders...)}
		}
	}
	for _, member := range report.EtcdMembers {
		result.Etcd = append(result.Etcd, EtcdMember{ID: strconv.FormatUint(member.ID, 16), Name: member.Name, Learner: member.Learner, Healthy: member.Err == nil})
	}
	for _, each := range report.Problems {
		result.Problems = append(result.Problems, Problem{ProblemKind(each.Kind), each.Node, each.Message})
	}
	return result
}
