package phases

import (
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Task is a phase's view of the run, and of its node if it has one.
type Task run.Task

func (t *Task) inner() *run.Task { return (*run.Task)(t) }

// Clusterfile is the file being applied. It must not be altered.
func (t *Task) Clusterfile() *clusterfile.Clusterfile { return t.inner().State().File }

// Host describes the task's node. It is the zero Host in a phase for the whole cluster.
func (t *Task) Host() clusterfile.Host {
	if member := t.inner().Member(); member != nil {
		return member.Host
	}
	return clusterfile.Host{}
}

// Node is the task's node, whose commands are logged. It is nil in a phase for the whole cluster,
// and in a dry run if the node does not run yet.
func (t *Task) Node() infradriver.Node {
	if member := t.inner().Member(); member == nil || !member.Connected {
		return nil
	}
	return t.inner().Node()
}

// Step announces a change. A run counts as changed if any phase has called it.
func (t *Task) Step(what string) { t.inner().Step(what) }

// Warn tells the user something, and goes on.
func (t *Task) Warn(message string) { t.inner().Warn(message) }
