// Package infradriver supplies the machines that a cluster runs on. A [Driver] opens, creates and
// removes them; a [Node] runs commands and writes files. Everything else is a function over the two.
//
// A driver of your own has these methods, and so has each of its nodes:
//
//	type Driver interface {
//		Open(ctx context.Context, hosts []clusterfile.Host) ([]*Machine, error)
//		Create(ctx context.Context, machines []*Machine, setup Setup) error
//		Remove(ctx context.Context, machines []*Machine) error
//		Close() error
//	}
//
//	type Node interface {
//		Run(ctx context.Context, cmd Command) error
//		WriteFiles(ctx context.Context, files ...File) error
//	}
//
// The types are shared with the built-in drivers. Follow an alias for each of its fields and methods.
package infradriver

import (
	"io/fs"

	"github.com/slipway/slipway/internal/drivers"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// New returns the built-in driver for the cluster that file describes, whose nodes may be
// containers, SSH hosts or both. It connects in Open, which takes hosts from [clusterfile.Clusterfile.Hosts].
func New(file *clusterfile.Clusterfile, opts Options) Driver {
	return drivers.New(file, opts, logins.Sharing{})
}

// Options adjusts the built-in driver: its CacheDir, StoreDir and KnownHosts, whether it is Offline
// or ReadOnly, and how it may Prompt and Log. The zero value works.
type Options = infra.Options

// Driver manages the machines of one cluster. Open changes nothing, and returns one [Machine] for
// each host, in order, and then any others of the cluster. Create makes the absent machines and
// starts the stopped ones. Remove destroys the disposable ones. Each must be safe to repeat.
type Driver = infra.Driver

// Stopper is a [Driver] that also has CheckStop and Stop, to shut disposable machines down.
type Stopper = infra.Stopper

// Machine is what a driver knows about one Host: its State, its Node while it runs, or the Err that
// keeps it from being used; the Address that the driver has given it; whether it is Disposable; and
// for a master its API.
type Machine = infra.Machine

// Ports tells what a container has Published, and whether that is Outdated. Other drivers leave it empty.
type Ports = infra.Ports

// ErrUnreachable is wrapped by the Err of a machine that exists but does not answer.
var ErrUnreachable = infra.ErrUnreachable

// State says whether a machine exists and runs.
type State = infra.State

// The states of a Machine.
const (
	Absent  = infra.Absent
	Stopped = infra.Stopped
	Running = infra.Running
)

// APIAccess is the way to one master's API server: the Endpoint for a kubeconfig, and a Dial that works from here.
type APIAccess = infra.APIAccess

// Setup is what Create needs besides the machines: a Template, which may be nil, and Progress.
type Setup = infra.Setup

// Template is work that is the same on every node. A driver may run its Prepare once for each Key,
// on a scratch node, and create machines from the result.
type Template = infra.Template

// Progress receives reports on slow work, through Await, Bytes and Log.
type Progress = infra.Progress

// Node is a running machine, used as root and concurrently. Run runs a command to its end, or until
// the context is cancelled. WriteFiles installs each file atomically, once all have arrived.
type Node = infra.Node

// Command is an Argv, which no shell interprets, with a Stdin, Stdout and Stderr that may be nil.
type Command = infra.Command

// Script returns the command that runs a fixed shell program with args as its parameters.
// name stands for the program in logs and errors.
func Script(name, program string, args ...string) Command {
	return infra.Script(name, program, args...)
}

// CommandError is what Run returns for a non-zero exit: the Node, the Command, its ExitCode and the end of its Stderr.
type CommandError = infra.CommandError

// File is content to install on a node, owned by root: its Path, Mode, Size and SHA256, and how to Open it.
type File = infra.File

// NewFile returns a File that holds data.
func NewFile(path string, mode fs.FileMode, data []byte) File { return infra.NewFile(path, mode, data) }
