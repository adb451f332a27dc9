package infradriver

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

	"github.com/slipway/slipway/internal/drivers/logins"
)

const (
	// lookPatience lets an earlier run's short commands finish before a node is looked at. A run that
	// may yet be refused cannot end them.
	lookPatience = 10 * time.Second
	// takeOverPatience is for a user's program, which may not be safe to cut off.
	takeOverPatience = 5 * time.Minute
)

// series is one run among those that change a cluster one after another. It keeps what an earlier
// run has left on a node from working beside this one. A nil series, as of a read-only run, does nothing.
type series struct {
	// name is the same for every run on the cluster, and run is this one's own.
	name, run                      string
	inCharge                       func() bool
	lookPatience, takeOverPatience time.Duration

	mutex sync.Mutex
	nodes map[string]*seriesNode
}

func newSeries(sharing logins.Sharing) *series {
	if sharing.Series == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(sharing.Series))
	return &series{
		name: hex.EncodeToString(sum[:6]), run: rand.Text(), inCharge: sharing.InCharge,
		lookPatience: lookPatience, takeOverPatience: takeOverPatience, nodes: map[string]*seriesNode{},
	}
}

// runner runs commands on one node.
type runner func(context.Context, Command) error

// seriesNode is how far the run has come with one node. It is nil if the series is.
type seriesNode struct {
	*series
	// transportConfirms says that the runner itself keeps a killed run's commands from starting
	// late, except for the independent ones.
	transportConfirms bool
	looked, takenOver atomic.Bool
	takingOver        *semaphore.Weighted
}

// on returns the same value for a node however often that is opened.
func (s *series) on(node string, transportConfirms bool) *seriesNode {
	if s == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.nodes[node] == nil {
		s.nodes[node] = &seriesNode{series: s, transportConfirms: transportConfirms, takingOver: semaphore.NewWeighted(1)}
	}
	return s.nodes[node]
}

// justBooted spares a node on which nothing can be left the search for it.
func (n *seriesNode) justBooted() {
	if n != nil {
		n.looked.Store(true)
		n.takenOver.Store(true)
	}
}

// command runs cmd, which changes nothing unless the run is in charge.
func (n *seriesNode) command(ctx context.Context, run runner, cmd Command) error {
	switch {
	case n == nil:
		return run(ctx, cmd)
	case n.inCharge():
		return n.change(ctx, run, cmd)
	// The lock is independent, and a run that it refuses should hear so at once.
	case n.looked.Load() || cmd.Independent:
		return run(ctx, cmd)
	}
	err := runInside(ctx, run, Script("await-earlier", awaitEarlierScript, n.name, n.run, seconds(n.lookPatience)), cmd)
	if err == nil {
		n.looked.Store(true)
	}
	return err
}

// change runs cmd such that a later run can find it.
func (n *seriesNode) change(ctx context.Context, run runner, cmd Command) error {
	if n == nil {
		return run(ctx, cmd)
	}
	if err := n.takeOver(ctx, run); err != nil {
		return err
	}
	return n.runTagged(ctx, run, cmd)
}

// takeOver clears the node of earlier runs' commands, once the run is in charge and until it has succeeded.
func (n *seriesNode) takeOver(ctx context.Context, run runner) error {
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
	err := n.runTagged(ctx, run, Script("take-over", takeOverScript, n.name, n.run, seconds(n.takeOverPatience)))
	// A *CommandError would pass for the answer of the command that has not run.
	if failed, ok := errors.AsType[*CommandError](err); ok {
		return fmt.Errorf("cannot take %s over from an earlier run (exit code %d): %s", failed.Node, failed.ExitCode, strings.TrimSpace(failed.Stderr))
	}
	n.takenOver.Store(err == nil)
	return err
}

func (n *seriesNode) runTagged(ctx context.Context, run runner, cmd Command) error {
	kind := "change"
	if cmd.Independent {
		kind = "independent"
	}
	tag := strings.Join([]string{"slipway-run", n.name, n.run, kind, rand.Text()}, "-")
	if n.transportConfirms && !cmd.Independent {
		return runInside(ctx, run, Script(tag, taggedScript, "start"), cmd)
	}
	cmd, release := withConfirmation(cmd)
	defer release()
	return runInside(ctx, run, Script(tag, taggedScript, "confirm"), cmd)
}

// runInside runs cmd as the last arguments of wrapper, which an error does not show.
func runInside(ctx context.Context, run runner, wrapper, cmd Command) error {
	shown := cmd.String()
	cmd.Argv = append(wrapper.Argv, cmd.Argv...)
	err := run(ctx, cmd)
	if failed, ok := errors.AsType[*CommandError](err); ok {
		failed.Command = shown
	}
	return err
}

func seconds(length time.Duration) string { return strconv.Itoa(int(length.Seconds())) }
