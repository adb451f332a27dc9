// Package infra is the contract between Slipway and a driver. Programs know its names through
// package infradriver, which cannot hold them, as it imports the built-in drivers.
package infra

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// ErrUnreachable is wrapped by the Err of a machine that exists but does not answer.
var ErrUnreachable = errors.New("unreachable")

// Driver manages the machines of one cluster.
type Driver interface {
	// Open looks for the cluster's machines and changes nothing. It returns one Machine for each
	// host, in order, and then any others that it knows to belong to the cluster. A problem with
	// one machine is that machine's Err; an error means that the driver cannot work at all.
	Open(ctx context.Context, hosts []clusterfile.Host) ([]*Machine, error)
	// Create makes the absent machines and starts the stopped ones, and updates each in place,
	// also when it fails on the way.
	Create(ctx context.Context, machines []*Machine, setup Setup) error
	// Remove destroys the disposable machines, and with the last of them all that they shared.
	// Removing what is already gone is not an error.
	Remove(ctx context.Context, machines []*Machine) error
	// Close ends the driver's connections.
	Close() error
}

// Stopper is a [Driver] that can also shut its disposable machines down, for Create to start again.
type Stopper interface {
	// CheckStop says why a running machine would not survive Stop, and changes nothing.
	CheckStop(ctx context.Context, machine *Machine) error
	// Stop shuts a machine down cleanly, and updates it in place.
	Stop(ctx context.Context, machine *Machine) error
}

// State says whether a machine exists and runs.
type State string

// The states of a Machine.
const (
	Absent  State = "absent"
	Stopped State = "stopped"
	Running State = "running"
)

// Machine is what a driver knows about one host.
type Machine struct {
	Host  clusterfile.Host
	State State
	// Node is set while the machine is Running and can be reached.
	Node Node
	// Err says why the machine cannot be used as the Clusterfile describes it.
	Err error
	// Address is the one by which other nodes reach this one, if the driver assigns it.
	Address netip.Addr
	// Disposable says that Remove destroys the machine, so nothing on it needs cleaning.
	Disposable bool
	// API is set on masters.
	API *APIAccess
	// Ports is set on containers that exist.
	Ports Ports
}

// Ports tells of a container's published ports.
type Ports struct {
	// Published does not include the API's port.
	Published []clusterfile.Port
	// Outdated says that the Host asks for others, and Err why it cannot have them.
	Outdated bool
	Err      error
	// Interrupted says that a change of them has left a spare container, which Create removes.
	Interrupted bool
}

// APIAccess is the operator's way to the Kubernetes API server of one master.
type APIAccess struct {
	// Endpoint is the host and port to write into the user's kubeconfig.
	Endpoint string
	// Dial connects to the API server, whether or not Endpoint resolves.
	Dial func(ctx context.Context) (net.Conn, error)
}

// Setup is what Create needs besides the machines.
type Setup struct {
	// Template may be nil, and a driver may ignore it.
	Template *Template
	Progress Progress
	// Republish has the machines whose Ports are Outdated restarted with those of their Host. They keep their data.
	Republish bool
}

// Template is work that is the same on every node. A driver may do it once, on a scratch node,
// and create machines from the result.
type Template struct {
	// Key changes whenever the result of Prepare would.
	Key     string
	Prepare func(ctx context.Context, node Node) error
}

// Progress receives reports on slow work. Its methods may be called concurrently.
type Progress interface {
	// Await names work that leaves the cluster as it is, such as a download or a wait.
	Await(what string)
	// Bytes counts a transfer. total is 0 when it is not known.
	Bytes(what string, done, total int64)
	// Log adds detail to the run's log.
	Log(text string)
}

// Options adjusts the built-in driver.
type Options struct {
	// CacheDir is where the driver may keep what it can work out again. Empty means nowhere.
	CacheDir string
	// StoreDir is the image store, where a node image that the engine lacks is looked for first. Empty means nowhere.
	StoreDir string
	// KnownHosts is the file in which the keys of SSH hosts are recorded.
	KnownHosts string
	// Offline forbids downloads, and ReadOnly recording host keys.
	Offline, ReadOnly bool
	// Sealed gives a new cluster's containers a network with no way in or out.
	Sealed bool
	// Prompt asks the user for a password or a passphrase. Nil means that nobody can be asked.
	Prompt func(question string) (string, error)
	// Log is told how connections are made. It may be nil.
	Log func(text string)
}
