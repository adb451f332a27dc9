// Package health says what is wrong with a cluster. Its functions are pure: they go by a snapshot alone.
package health

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Kind says what a Problem is about.
type Kind string

// The values of Kind.
const (
	Node        Kind = "node"
	API         Kind = "api"
	Etcd        Kind = "etcd"
	Certificate Kind = "certificate"
	Volume      Kind = "volume"
	Network     Kind = "network"
	Application Kind = "application"
	Snapshots   Kind = "backup"
	// Drift is what apply repairs.
	Drift Kind = "drift"
)

// Problem is one thing that makes a cluster unhealthy. Node is empty for the cluster as a whole.
type Problem struct {
	Kind          Kind
	Node, Message string
}

// Report is all that is wrong with a cluster.
type Report struct {
	Problems []Problem
	// Warnings are of what will become a problem.
	Warnings []string
	// EtcdMembers each have an Err if they are unhealthy.
	EtcdMembers  []etcd.Member
	Applications []App
	// FloatingHolders are the masters that have the floating address.
	FloatingHolders []string
}

// Inquiry is what Check needs to have been observed.
func Inquiry() snapshot.Inquiry {
	return snapshot.Inquiry{Data: true, EtcdMembers: true, Drift: true, Traffic: true, Applications: true, Disks: HasBoundVolume}
}

// Check finds the problems of a cluster. What the Inquiry asks for and the snapshot lacks is one too.
func Check(snap *snapshot.Snapshot, now time.Time) *Report {
	report := &Report{}
	// Without the data, nothing else that could be said would help.
	if !report.checkData(snap) {
		return report
	}
	report.checkCopies(snap)
	report.checkNodes(snap)
	report.checkAPI(snap)
	report.checkFloatingIP(snap)
	report.checkEtcd(snap)
	report.checkQuorum(snap)
	report.checkSnapshots(snap)
	report.checkCertificates(snap, now)
	report.checkHardening(snap)
	report.checkDrift(snap)
	report.checkPolicy(snap)
	report.checkTraffic(snap)
	report.checkConditions(snap.API.Nodes)
	report.checkVolumes(snap)
	report.checkApplications(snap)
	return report
}

func (r *Report) addf(kind Kind, node, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{kind, node, fmt.Sprintf(format, args...)})
}

func (r *Report) addDrift(node string, drift ...string) {
	for _, what := range drift {
		r.addf(Drift, node, "%s; `slipway apply` repairs it", what)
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
