package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Reporter turns what a task says into the run's events.
type Reporter interface {
	Step(what string)
	Bytes(what string, done, total int64)
	Warn(message string)
	Log(text string)
}

// Task is one phase at work on one node, or on the cluster as a whole.
type Task struct {
	cluster  *Cluster
	member   *Member
	reporter Reporter
	verbose  bool
}

// NewTask makes a task for member, which may be nil.
func NewTask(cluster *Cluster, member *Member, reporter Reporter, verbose bool) *Task {
	return &Task{cluster: cluster, member: member, reporter: reporter, verbose: verbose}
}

// For returns a task that reports as this one does, but works on another node.
func (t *Task) For(member *Member) *Task { return NewTask(t.cluster, member, t.reporter, t.verbose) }

// Cluster is the state of the run.
func (t *Task) Cluster() *Cluster { return t.cluster }

// Member is the task's node, or nil.
func (t *Task) Member() *Member { return t.member }

// Verbose says that the user asked to see detail.
func (t *Task) Verbose() bool { return t.verbose }

// Step announces a change.
func (t *Task) Step(what string) {
	t.cluster.Changed.Store(true)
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
func (t *Task) Node() infradriver.Node { return t.Logged(t.member.Node, "") }

// Logged returns node such that what is done on it is logged, each entry after prefix.
func (t *Task) Logged(node infradriver.Node, prefix string) infradriver.Node {
	return loggedNode{node, func(text string) { t.Log(prefix + text) }}
}

// loggedNode logs commands and their output. Secrets travel only in files, on stdin and in output
// that the caller takes for itself, none of which is logged.
type loggedNode struct {
	infradriver.Node
	log func(string)
}

func (n loggedNode) Run(ctx context.Context, cmd infradriver.Command) error {
	n.log("$ " + cmd.String())
	stdout, stderr := lines.NewWriter(n.log), lines.NewWriter(n.log)
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	began := time.Now()
	err := n.Node.Run(ctx, cmd)
	stdout.Flush()
	stderr.Flush()
	outcome := "ended"
	if err != nil {
		outcome = "failed"
	}
	n.log(fmt.Sprintf("%s after %s", outcome, time.Since(began).Round(time.Millisecond)))
	return err
}

func (n loggedNode) WriteFiles(ctx context.Context, files ...infradriver.File) error {
	var list strings.Builder
	for _, file := range files {
		fmt.Fprintf(&list, "write %s (%04o, %d bytes)\n", file.Path, file.Mode, file.Size)
	}
	n.log(strings.TrimSuffix(list.String(), "\n"))
	return n.Node.WriteFiles(ctx, files...)
}
