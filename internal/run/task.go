package run

import (
	"context"
	"fmt"

	"github.com/slipway/slipway/internal/drivers/logged"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Reporter turns what a task says into the run's events.
type Reporter interface {
	Step(what string)
	Bytes(what string, done, total int64)
	Warn(message string)
	Log(text string)
}

// Mode says why a task is asked what is left.
type Mode int

// The values of Mode.
const (
	// Doing is in the task's own turn.
	Doing Mode = iota
	// DryRun and LookingAhead are before the earlier phases have done their work. LookingAhead passes over waits.
	DryRun
	LookingAhead
)

// FanOut is the runner's way to give nodes a task each. Unless they are Doing, it returns what they have left.
type FanOut func(ctx context.Context, members []*Member, look Look) ([]plan.Step, error)

// Task is one phase at work on one node, or on the cluster as a whole.
type Task struct {
	state    *State
	member   *Member
	reporter Reporter
	mode     Mode
	fanOut   FanOut
	// steps are those that Left has found, and left those of them that are needed.
	steps Steps
	left  []plan.Step
}

// NewTask makes a task for member, which may be nil.
func NewTask(state *State, member *Member, reporter Reporter, mode Mode, fanOut FanOut) *Task {
	return &Task{state: state, member: member, reporter: reporter, mode: mode, fanOut: fanOut}
}

// For returns a task that reports as this one does, but works on another node.
func (t *Task) For(member *Member) *Task {
	return NewTask(t.state, member, t.reporter, t.mode, t.fanOut)
}

// State is the run's.
func (t *Task) State() *State { return t.state }

// Member is the task's node, or nil.
func (t *Task) Member() *Member { return t.member }

// Leads reports whether that is the master through which the run works.
func (t *Task) Leads() bool { return t.member == t.state.Leader }

// Planning reports whether the earlier phases have yet to do their work.
func (t *Task) Planning() bool { return t.mode != Doing }

// Step announces a change.
func (t *Task) Step(what string) {
	t.state.Changed.Store(true)
	t.reporter.Step(what)
}

// Await announces work that changes nothing.
func (t *Task) Await(what string) { t.reporter.Step(what) }

// Bytes counts a transfer.
func (t *Task) Bytes(what string, done, total int64) { t.reporter.Bytes(what, done, total) }

// Warn tells the user something, and goes on.
func (t *Task) Warn(message string) { t.reporter.Warn(message) }

// Log adds detail to the run's log.
func (t *Task) Log(text string) { t.reporter.Log(text) }

// Node is the task's own node, with its commands logged.
func (t *Task) Node() infradriver.Node { return logged.Node(t.member.Conn(), t.Log) }

// NodeOf is another node, with its commands logged after its label.
func (t *Task) NodeOf(member *Member) infradriver.Node { return member.Logged(t) }

// Systemctl starts, stops or restarts a unit on the task's node.
func (t *Task) Systemctl(ctx context.Context, verb, unit string) error {
	return t.Node().Run(ctx, infradriver.Command{Argv: []string{"systemctl", verb, unit}})
}

// APIAnswers reports whether the cluster's API can be asked now.
func (t *Task) APIAnswers(ctx context.Context) bool {
	if t.state.API == nil || t.state.API.Ready(ctx) != nil {
		t.state.MissedAPI.Store(true)
		return false
	}
	return true
}

// UpdateRecord changes the record, in the API and on the masters that have been installed.
func (t *Task) UpdateRecord(ctx context.Context, change func(*records.Record)) error {
	copies := records.Copies{API: t.state.API, Masters: map[string]infradriver.Node{}, Warn: t.Warn}
	for _, member := range t.state.Nodes {
		if member.IsUsableMaster() && !member.Gone.Load() && (member.Installed() || member.InstalledNow()) {
			copies.Masters[member.Label()] = t.NodeOf(member)
		}
	}
	return t.state.Records.Update(ctx, copies, change)
}

// Observe looks at the whole cluster, for a command that needs one. Masters that cannot be read are a warning.
func (t *Task) Observe(ctx context.Context, scope observe.Scope) (*snapshot.Snapshot, error) {
	snap, err := t.state.Observer.Observe(ctx, t, scope)
	if err != nil {
		return nil, err
	} else if snap.Err != nil {
		t.Warn(snap.Err.Error())
	}
	if !snap.Exists() {
		return snap, fmt.Errorf("%w named %s", problem.ErrNoCluster, t.state.File.Metadata.Name)
	}
	return snap, nil
}

// Adopt makes a plan the run's, and passes its warnings on.
func (t *Task) Adopt(made *plan.Plan) {
	t.state.Adopt(made)
	for _, warning := range made.Warnings {
		t.Warn(warning)
	}
}
