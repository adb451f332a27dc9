package fake

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Node succeeds at every command, and keeps what is written to it.
type Node struct {
	// Output is what every command prints.
	Output   string
	Commands []string
	Disk     map[string][]byte
	// CutAfter, if it is not nil, is how many more files are written before the connection is lost.
	CutAfter *int

	mutex sync.Mutex
}

// Run notes the command.
func (n *Node) Run(_ context.Context, cmd infradriver.Command) (err error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.Commands = append(n.Commands, cmd.String()); cmd.Stdout != nil {
		_, err = io.WriteString(cmd.Stdout, n.Output)
	}
	return err
}

// WriteFiles adds to Disk.
func (n *Node) WriteFiles(_ context.Context, files ...infradriver.File) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, file := range files {
		if n.CutAfter != nil {
			if *n.CutAfter--; *n.CutAfter < 0 {
				return io.ErrUnexpectedEOF
			}
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		if n.Disk[file.Path], err = io.ReadAll(content); err != nil {
			return err
		}
	}
	return nil
}

// Driver only notes what it is to remove.
type Driver struct {
	infradriver.Driver
	Removed []string
}

// Remove adds to Removed.
func (d *Driver) Remove(_ context.Context, machines []*infradriver.Machine) error {
	for _, machine := range machines {
		d.Removed = append(d.Removed, machine.Host.String())
	}
	return nil
}

// Run is a run that has adopted a plan. Its nodes are fakes, and it has no API.
type Run struct {
	*run.State
	Reporter
	Machines Driver
}

// Run adopts the cluster's plan.
func (c *Cluster) Run() *Run {
	c.w.t.Helper()
	return c.Adopt(c.MustPlan())
}

// Adopt is Run for any plan.
func (c *Cluster) Adopt(made *plan.Plan) *Run {
	r := &Run{}
	r.State = &run.State{Request: c.Request, Driver: &r.Machines, Observer: observe.New(made.File, &r.Machines)}
	r.State.Adopt(made)
	for i, node := range made.Nodes {
		api := &infradriver.APIAccess{Endpoint: "demo.test:6443", Dial: func(context.Context) (net.Conn, error) { return nil, errors.New("down") }}
		opened := &infradriver.Machine{Host: node.Host, State: node.Power, Disposable: node.Disposable, Node: &Node{Disk: map[string][]byte{}}, API: api}
		machine := observe.NewMachine(opened, node.Source)
		machine.Node, r.Nodes[i].Machine = *node.Node, machine
		machine.Endpoint = api.Endpoint
		c.w.t.Cleanup(machine.Disconnect)
	}
	return r
}

// Task returns one for a member, which may be nil.
func (r *Run) Task(member *run.Member) *run.Task {
	return run.NewTask(r.State, member, &r.Reporter, run.Doing, nil)
}

// NodeOf returns a member's fake.
func NodeOf(member *run.Member) *Node { return member.Conn().(*Node) }
