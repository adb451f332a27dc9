package observe

import (
	"context"
	"fmt"
	"maps"
	"path"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/drivers/logged"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Machine is what is known of a node now, with the connections to it.
type Machine struct {
	snapshot.Node
	// Client speaks to a master's own API server, once it has a CA.
	Client *kube.API
	// Restarted says that the run has restarted the machine, so that the API may still tell of its earlier life.
	Restarted bool

	opened    *infradriver.Machine
	authority *pki.Authority
	// asked says that Facts have been asked for, with or without success.
	asked bool
	goes  bool
	// recordedUID is that of the record which alone has led to the machine.
	recordedUID string
	// altered says that the node has changed since Facts were gathered, and fresher has newer ones.
	altered bool
	fresher *facts.Facts
	// installed is InstalledSince, for tasks that run side by side.
	installed atomic.Bool
	// disturbed says that the run has done more to the node than give it routes.
	disturbed atomic.Bool
}

// NewMachine wraps what a driver has opened.
func NewMachine(opened *infradriver.Machine, source snapshot.Source) *Machine {
	machine := &Machine{Node: snapshot.Node{Host: opened.Host, Name: opened.Host.Name, Source: source}, opened: opened}
	machine.sync()
	return machine
}

// sync takes over what the driver updates in place.
func (m *Machine) sync() {
	opened := m.opened
	m.Power, m.Disposable, m.Connected, m.Address, m.Err = opened.State, opened.Disposable, opened.Node != nil, opened.Address, opened.Err
	m.Ports = opened.Ports
	if m.InstalledSince = m.installed.Load(); opened.API != nil {
		m.Endpoint = opened.API.Endpoint
	}
}

// Opened is the driver's own machine.
func (m *Machine) Opened() *infradriver.Machine { return m.opened }

// Conn runs commands on the machine. It is nil unless that is Connected.
func (m *Machine) Conn() infradriver.Node { return m.opened.Node }

// Logged is Conn, with each entry in the log after the machine's label.
func (m *Machine) Logged(report Reporter) infradriver.Node {
	return logged.Node(m.Conn(), func(text string) { report.Log(m.Label() + ": " + text) })
}

// SetErr says why the machine cannot be used, or that it can.
func (m *Machine) SetErr(err error) { m.opened.Err, m.Err = err, err }

// Alter notes that Facts may no longer hold. Only the machine's own tasks may call it.
func (m *Machine) Alter() { m.altered, m.fresher = true, nil }

// Disturb notes that the run does more to the node than give it routes.
func (m *Machine) Disturb() { m.disturbed.Store(true) }

// IsBystander reports whether the node was at work, is not what the command is about, and has got nothing but routes.
func (m *Machine) IsBystander() bool {
	return m.Facts != nil && m.Facts.Brief && kube.Ready(m.Object) && !m.altered && !m.disturbed.Load()
}

// MarkRestarted notes that the run has restarted the machine, which the next Observe then asks and connects anew.
func (m *Machine) MarkRestarted() {
	m.Restarted, m.asked = true, false
	m.Disconnect()
}

// MarkInstalled notes that the run has installed the node.
func (m *Machine) MarkInstalled() { m.installed.Store(true) }

// InstalledNow reports whether it has.
func (m *Machine) InstalledNow() bool { return m.installed.Load() }

// NoteFiles adds files that the run has written to Facts, which snapshots share and so are replaced.
func (m *Machine) NoteFiles(written pki.Files) {
	known := *m.Facts
	known.Contents = maps.Clone(known.Contents)
	for name, content := range written {
		known.Contents[path.Join(pki.Dir, name)] = content
	}
	m.Facts = &known
}

// Connect gives a master its Client.
func (m *Machine) Connect(authority *pki.Authority) (err error) {
	m.authority = authority
	m.Client, err = kube.Connect(authority, m.opened.API.Dial)
	m.HasCA = err == nil
	return err
}

// Authority is the CA with which a master has been connected, or nil.
func (m *Machine) Authority() *pki.Authority { return m.authority }

// Disconnect forgets a master's Client, and all that was learned of its data.
func (m *Machine) Disconnect() {
	if m.Client != nil {
		m.Client.Close()
	}
	m.Client, m.authority, m.Master = nil, nil, snapshot.Master{}
}

// Serving reports whether the master's own API server is ready now.
func (m *Machine) Serving(ctx context.Context) bool {
	return m.Client != nil && m.Client.Ready(ctx) == nil
}

// CheckControllers returns an error unless the master runs its controller manager and its scheduler.
func (m *Machine) CheckControllers(ctx context.Context) error {
	var group errgroup.Group
	for _, pod := range []staticpod.Pod{staticpod.ControllerManager, staticpod.Scheduler} {
		group.Go(func() error {
			id, err := pod.Container(ctx, m.Conn())
			if err == nil && id == "" {
				return fmt.Errorf("%s is not running", pod)
			}
			return err
		})
	}
	return group.Wait()
}
