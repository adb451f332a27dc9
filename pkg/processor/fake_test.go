package processor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

const (
	master  = "demo-master-1"
	worker1 = "demo-node-1"
	worker2 = "demo-node-2"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// fakeNode speaks the lock's protocol, and answers any other command with a line of log.
type fakeNode struct {
	infradriver.Node
	// lockedBy is another run that has the lock.
	lockedBy string
	holds    atomic.Int32
	// crash ends the lock.
	crash chan struct{}
}

func (n *fakeNode) Run(_ context.Context, cmd infradriver.Command) error {
	switch {
	case !strings.HasPrefix(cmd.String(), "hold-lock"):
		fmt.Fprintln(cmd.Stdout, "the node's journal")
	case n.lockedBy != "":
		fmt.Fprintln(cmd.Stdout, "held", n.lockedBy)
	default:
		n.holds.Add(1)
		defer n.holds.Add(-1)
		fmt.Fprintln(cmd.Stdout, "locked")
		released := make(chan struct{})
		go func() {
			_, _ = io.Copy(cmd.Stdout, cmd.Stdin)
			close(released)
		}()
		select {
		case <-released:
		case <-n.crash:
		}
	}
	return nil
}

// fakeDriver has machines that all share one fakeNode.
type fakeDriver struct {
	infradriver.Driver
	node      fakeNode
	states    map[string]infradriver.State
	errs      map[string]error
	removeErr error
}

func (d *fakeDriver) Open(_ context.Context, hosts []clusterfile.Host) ([]*infradriver.Machine, error) {
	var machines []*infradriver.Machine
	for i, host := range hosts {
		machine := &infradriver.Machine{Host: host, State: infradriver.Absent, Disposable: true, Err: d.errs[host.Name]}
		if state, exists := d.states[host.Name]; exists {
			machine.State, machine.Address = state, netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 2)})
		}
		if machine.State == infradriver.Running && machine.Err == nil {
			machine.Node = &d.node
		}
		machines = append(machines, machine)
	}
	return machines, nil
}

func (d *fakeDriver) Create(_ context.Context, machines []*infradriver.Machine, _ infradriver.Setup) error {
	for _, machine := range machines {
		d.states[machine.Host.Name], machine.State, machine.Node = infradriver.Running, infradriver.Running, &d.node
	}
	return nil
}

func (d *fakeDriver) Remove(ctx context.Context, machines []*infradriver.Machine) error {
	if err := errors.Join(ctx.Err(), d.removeErr); err != nil {
		return err
	}
	for _, machine := range machines {
		delete(d.states, machine.Host.Name)
	}
	return nil
}

// bench is a cluster of one master and some workers, none of which exists yet.
type bench struct {
	t      *testing.T
	file   *clusterfile.Clusterfile
	driver *fakeDriver
	opts   Options
	// mutex guards events, which a test may read while the run goes on.
	mutex  sync.Mutex
	events []Event
}

func newBench(t *testing.T, workers int) *bench {
	file, err := clusterfile.FromFlags("demo", []string{"kubernetes:v1.34.3"}, "1", fmt.Sprint(workers))
	check(t, err)
	b := &bench{t: t, file: file, driver: &fakeDriver{states: map[string]infradriver.State{}}}
	b.driver.node.crash = make(chan struct{})
	b.opts = Options{
		Home: t.TempDir(), Kubeconfig: filepath.Join(t.TempDir(), "config"), Driver: b.driver, Offline: true, Confirm: Agree,
		Events: func(event Event) {
			b.mutex.Lock()
			defer b.mutex.Unlock()
			b.events = append(b.events, event)
		},
	}
	return b
}

func (b *bench) started() *bench {
	for _, host := range b.file.Hosts() {
		b.driver.states[host.Name] = infradriver.Running
	}
	return b
}

// open stands in for Preflight's look at the machines. The fake node gives no facts, which does not count here.
func open() phases.Phase {
	return phases.Phase{Name: "Open", Left: func(ctx context.Context, public *phases.Task) ([]string, error) {
		task := (*run.Task)(public)
		state := task.State()
		if _, err := state.Observer.Observe(ctx, task, observe.Scope{}); err != nil {
			return nil, err
		}
		for _, machine := range state.Observer.Machines() {
			if machine.Connected {
				machine.SetErr(nil)
			}
		}
		made := plan.KeepAll(state.File, state.Observer.Snapshot())
		made.Record, made.Settled = &records.Record{}, true
		state.Adopt(made)
		return nil, nil
	}}
}

// run takes the cluster through open and then pipeline.
func (b *bench) run(ctx context.Context, pipeline ...phases.Phase) error {
	ctx, s, err := begin(ctx, b.file, b.opts, changing)
	check(b.t, err)
	defer s.end()
	return s.run(ctx, append([]phases.Phase{open()}, pipeline...))
}

// story lists what happened on a node, less the detail and open.
func (b *bench) story(node string) string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var story []string
	for _, event := range b.events {
		if event.Node == node && event.Phase != "Open" && !slices.Contains([]EventKind{EventDebug, EventNode}, event.Kind) {
			story = append(story, event.Phase+" "+string(event.Kind))
		}
	}
	return strings.Join(story, ", ")
}

func (b *bench) wantStory(node, want string) {
	b.t.Helper()
	if got := b.story(node); got != want {
		b.t.Errorf("on %q:\n got %s\nwant %s", node, got, want)
	}
}

type action func(ctx context.Context, task *phases.Task) error

func succeed(context.Context, *phases.Task) error { return nil }

func failOn(node string, err error) action {
	return func(_ context.Context, task *phases.Task) error {
		if task.Host().Name == node {
			return err
		}
		return nil
	}
}

var masters, workers = phases.Masters, phases.Workers

func gate(phase phases.Phase) phases.Phase {
	phase.Gate = true
	return phase
}

func starting(start phases.Start, phase phases.Phase) phases.Phase {
	phase.Start = start
	return phase
}

// phase always has something left.
func phase(name string, nodes func(*phases.Task) bool, do action) phases.Phase {
	return phases.Phase{Name: name, Nodes: nodes, Do: do, Left: func(context.Context, *phases.Task) ([]string, error) {
		return []string{"do " + name}, nil
	}}
}

func wantFailure(t *testing.T, err error, code Code, phase, node, text string) {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	if failure.Code != code || failure.Phase != phase || failure.Node != node || !strings.Contains(err.Error(), text) {
		t.Errorf("got code %d in %q on %q: %v\nwant code %d in %q on %q: %s", failure.Code, failure.Phase, failure.Node, err, code, phase, node, text)
	}
}
