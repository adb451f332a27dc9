// Package series keeps the commands that an earlier run has left on a node from working beside
// those of this run.
package series

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/output/lines"
)

const (
	// lookPatience lets an earlier run's short commands finish before a node is looked at. A run that
	// may yet be refused cannot end them.
	lookPatience = 10 * time.Second
	// takeOverPatience is for a user's program, which may not be safe to cut off.
	takeOverPatience = 5 * time.Minute
)

// Run is one among those that change a cluster one after another. A nil Run, as of a read-only
// command, does nothing.
type Run struct {
	// name is the same for every run on the cluster, and id is this one's own.
	name, id                       string
	inCharge                       func() bool
	waiting                        func(string)
	lookPatience, takeOverPatience time.Duration

	mutex sync.Mutex
	nodes map[string]*Node
}

// NewRun returns nil if sharing names no series.
func NewRun(sharing logins.Sharing) *Run {
	if sharing.Series == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(sharing.Series))
	return &Run{
		name: hex.EncodeToString(sum[:6]), id: rand.Text(), inCharge: sharing.InCharge, waiting: sharing.Waiting,
		lookPatience: lookPatience, takeOverPatience: takeOverPatience, nodes: map[string]*Node{},
	}
}

// Runner runs commands on one node.
type Runner func(context.Context, infra.Command) error

// Node is how far the run has come with one node. It is nil if the Run is.
type Node struct {
	*Run
	label string
	// transportConfirms says that the runner itself keeps a killed run's commands from starting
	// late, except for the independent ones.
	transportConfirms bool
	looked, takenOver atomic.Bool
	takingOver        *semaphore.Weighted
}

// On returns the same value for a node however often that is opened.
func (s *Run) On(node string, transportConfirms bool) *Node {
	if s == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.nodes[node] == nil {
		s.nodes[node] = &Node{Run: s, label: node, transportConfirms: transportConfirms, takingOver: semaphore.NewWeighted(1)}
	}
	return s.nodes[node]
}

// JustBooted spares a node on which nothing can be left the search for it.
func (n *Node) JustBooted() {
	if n != nil {
		n.looked.Store(true)
		n.takenOver.Store(true)
	}
}

// Command runs cmd, which changes nothing unless the run is in charge.
func (n *Node) Command(ctx context.Context, run Runner, cmd infra.Command) error {
	switch {
	case n == nil:
		return run(ctx, cmd)
	case n.inCharge():
		return n.Change(ctx, run, cmd)
	// The lock is independent, and a run that it refuses should hear so at once.
	case n.looked.Load() || cmd.Independent:
		return run(ctx, cmd)
	}
	err := runInside(ctx, run, infra.Script("await-earlier", awaitEarlierScript, n.name, n.id, seconds(n.lookPatience)), cmd)
	if err == nil {
		n.looked.Store(true)
	}
	return err
}

// Change runs cmd such that a later run can find it.
func (n *Node) Change(ctx context.Context, run Runner, cmd infra.Command) error {
	if n == nil {
		return run(ctx, cmd)
	}
	if err := n.TakeOver(ctx, run); err != nil {
		return err
	}
	return n.runTagged(ctx, run, cmd)
}

// TakeOver clears the node of earlier runs' commands, once the run is in charge and until it has succeeded.
func (n *Node) TakeOver(ctx context.Context, run Runner) error {
	if n == nil || !n.inCharge() {
		return nil
	}
	if n.takingOver.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer n.takingOver.Release(1)
	if n.takenOver.Load() {
		return nil
	}
	cmd := infra.Script("take-over", takeOverScript, n.name, n.id, seconds(n.takeOverPatience))
	if n.waiting != nil {
		cmd.Stdout = lines.NewWriter(func(awaited string) {
			n.waiting(fmt.Sprintf("%s: waiting up to %s for %s, which an interrupted run has left at work", n.label, n.takeOverPatience, awaited))
		})
	}
	err := n.runTagged(ctx, run, cmd)
	// A *CommandError would pass for the answer of the command that has not run.
	if failed, ok := errors.AsType[*infra.CommandError](err); ok {
		return fmt.Errorf("cannot take the node over from an earlier run (exit code %d): %s", failed.ExitCode, strings.TrimSpace(failed.Stderr))
	}
	n.takenOver.Store(err == nil)
	return err
}

func (n *Node) runTagged(ctx context.Context, run Runner, cmd infra.Command) error {
	kind := "change"
	if cmd.Independent {
		kind = "independent"
	}
	tag := strings.Join([]string{"slipway-run", n.name, n.id, kind, rand.Text()}, "-")
	if n.transportConfirms && !cmd.Independent {
		return runInside(ctx, run, infra.Script(tag, taggedScript, "start"), cmd)
	}
	cmd, release := withConfirmation(cmd)
	defer release()
	return runInside(ctx, run, infra.Script(tag, taggedScript, "confirm"), cmd)
}

// runInside runs cmd as the last arguments of wrapper, which an error does not show.
func runInside(ctx context.Context, run Runner, wrapper, cmd infra.Command) error {
	shown := cmd.String()
	cmd.Argv = append(wrapper.Argv, cmd.Argv...)
	err := run(ctx, cmd)
	if failed, ok := errors.AsType[*infra.CommandError](err); ok {
		failed.Command = shown
	}
	return err
}

func seconds(length time.Duration) string { return strconv.Itoa(int(length.Seconds())) }
