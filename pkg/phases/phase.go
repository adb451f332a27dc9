// Package phases has Phase, from which pipelines are made, and the phases of apply. Each of those says where
// and when it runs, and leaves the work to a function that lists its steps.
package phases

import (
	"context"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Phase is one entry of a pipeline. The list is the order: no node begins a phase before it has ended the earlier ones.
//
// A node that fails is stopped, and the others go on. The run ends if the leading master fails, or a Gate, or a phase for the whole cluster.
type Phase struct {
	Name string
	// Nodes selects the nodes that the phase concerns. If it is nil, the phase runs once, for the whole cluster,
	// after everything before it and before everything after it.
	Nodes func(task *Task) bool
	// Left lists what is left to do, from the real state of things, and changes nothing. It is also
	// asked for the plan, when a node may not exist yet and earlier phases have not been done.
	Left func(ctx context.Context, task *Task) ([]string, error)
	// Do is called if something is left, and never in a dry run. It must be safe to cut off and
	// run again, and announces each change with [Task.Step].
	Do func(ctx context.Context, task *Task) error

	Start Start
	// Gate says that no node goes past the phase until it has ended well on all of its own.
	Gate bool
	// Always has Left asked in its turn also when the plan has nothing to change.
	Always bool
	// PreHooks and PostHooks are the actions whose hooks run just before and just after the phase.
	PreHooks, PostHooks []clusterfile.Action
}

// Start says what a phase waits for besides the Gates before it.
type Start int

// The values of Start.
const (
	// AtOwnPace has a node wait for no other. For a phase of the whole cluster it means AfterSuccess.
	AtOwnPace Start = iota
	// AfterAll waits until every node has ended the earlier phases, well or not.
	AfterAll
	// AfterSuccess waits as long, and passes the phase over if anything has failed.
	AfterSuccess
)

// EveryNode selects all nodes, as a Phase's Nodes.
func EveryNode(*Task) bool { return true }

// Masters selects those that run the control plane.
func Masters(task *Task) bool { return task.Host().IsMaster() }

// Workers selects the others.
func Workers(task *Task) bool { return !Masters(task) }

// Leader selects the master through which the run works.
func Leader(task *Task) bool { return task.inner().Leads() }

// doing gives a phase the Left and the Do of a look.
func doing(look run.Look, phase Phase) Phase {
	phase.Left = func(ctx context.Context, task *Task) ([]string, error) { return look.Left(ctx, task.inner()) }
	phase.Do = func(ctx context.Context, task *Task) error { return look.Do(ctx, task.inner()) }
	return phase
}
