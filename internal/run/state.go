// Package run has what the steps of a run work with: its state, their task, and the way to wait.
package run

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// State is what the phases of one run share.
type State struct {
	// Cluster is what is desired. It has only the Clusterfile until Check, and is the Plan's from then on.
	*desired.Cluster
	Request  plan.Request
	Settings Settings
	Operator Operator

	Driver   infradriver.Driver
	Store    *desired.Store
	Observer *observe.Observer
	Records  records.Store

	// Plan is the one that the run has adopted. Nodes are its nodes, with the connections to them.
	Plan   *plan.Plan
	Nodes  []*Member
	Leader *Member
	// Authority and API are the Leader's. In a new cluster, Init sets them.
	Authority *pki.Authority
	API       *kube.API

	Progress
	shared sync.Map
}

// Settings say how the work is done, and have no bearing on the plan.
type Settings struct {
	// Verbose has kubeadm say more, and DirectUploads has no host pass the base on.
	Verbose, DirectUploads bool
	// BackupDir gets the backup before an upgrade.
	BackupDir string
}

// Operator is the run's way to the user, and to the user's own machine. Any function but those that confirm may be nil.
type Operator struct {
	// ShowPlan tells what the run is about to do.
	ShowPlan func(context.Context) error
	// Confirm asks about the nodes that the plan destroys, and stops the run by returning an error.
	Confirm func(context.Context) error
	// ConfirmObjects does the same for the objects of applications.
	ConfirmObjects func(context.Context) error
	// Accepted is told when Preflight has passed, and Initialised when the cluster's API can be used.
	Accepted, Initialised func()
	// HookRan takes the record's place in remembering the pending hooks.
	HookRan func(records.PendingHook) error
}

// Progress is how far the run has got.
type Progress struct {
	// Confirmed and ObjectsConfirmed say that the user has agreed to the nodes, and the objects, that the plan destroys.
	Confirmed, ObjectsConfirmed atomic.Bool
	// Again says that the run has learnt of work that only another plan can have.
	Again atomic.Bool
	// Changed says that the run has altered something.
	Changed atomic.Bool
	// Failed names the first phase that has failed, and its node.
	Failed atomic.Pointer[string]
	// Fresh says that this run created the first machines of the cluster, and Initialised that
	// the control plane works. Between the two, a failure leaves nothing worth keeping.
	Fresh, Initialised atomic.Bool
	// MissedAPI says that a phase has had to decide what is left without the API.
	MissedAPI atomic.Bool
}

// Member is one node of the run: what is known of it now, and what the plan has for it.
type Member struct {
	*observe.Machine
	plan.Work
	// Gone says that this run has begun to take the node apart.
	Gone atomic.Bool
}

// Adopt makes a plan the run's. It must be of the Observer's latest snapshot.
func (s *State) Adopt(made *plan.Plan) {
	machines := s.Observer.Machines()
	s.Plan, s.Cluster, s.Nodes, s.Leader = made, made.Cluster, make([]*Member, len(made.Nodes)), nil
	for i, node := range made.Nodes {
		member := &Member{Work: node.Work}
		if i < len(machines) {
			member.Machine, machines[i].Host = machines[i], node.Host
		} else {
			member.Machine = observe.NewMachine(&infradriver.Machine{Host: node.Host, State: node.Power}, node.Source)
		}
		if s.Nodes[i] = member; node == made.Leader {
			s.Leader, s.Authority, s.API = member, member.Authority(), member.Client
		}
	}
	s.Records.Begin(made.Record)
}

// Record is the cluster's record, with the run's changes so far. It must not be altered.
func (s *State) Record() *records.Record { return s.Records.Current() }

// Members returns the nodes that take part in the run.
func (s *State) Members() []*Member {
	return s.Those(func(m *Member) bool { return m.Intent.TakesPart() })
}

// With returns the nodes that have any of the intents.
func (s *State) With(intents ...plan.Intent) []*Member {
	return s.Those(func(m *Member) bool { return slices.Contains(intents, m.Intent) })
}

// Those returns the nodes that pass a test.
func (s *State) Those(test func(*Member) bool) []*Member {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(m *Member) bool { return !test(m) })
}

// Now returns the cluster as the run knows it, with the Nodes that the API has now. No task may be at work.
func (s *State) Now(ctx context.Context) *snapshot.Snapshot {
	var leader *observe.Machine
	if s.Leader != nil {
		leader = s.Leader.Machine
	}
	return s.Observer.Refresh(ctx, leader, s.Record())
}

// Close releases what the run holds, but for the driver.
func (s *State) Close() {
	s.Observer.Close()
	s.Store.Close()
}

// Shared returns the run's one value of a type, which begins as the zero value. It lets a package
// keep what its own tasks share out of State.
func Shared[T any](task *Task) *T {
	value, _ := task.state.shared.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T)
}

// Opened returns the driver's machines of members.
func Opened(members []*Member) []*infradriver.Machine {
	machines := make([]*infradriver.Machine, len(members))
	for i, member := range members {
		machines[i] = member.Opened()
	}
	return machines
}

// Machines returns the Observer's machines of members.
func Machines(members []*Member) []*observe.Machine {
	machines := make([]*observe.Machine, len(members))
	for i, member := range members {
		machines[i] = member.Machine
	}
	return machines
}
