// Package drivers lists the built-in drivers, and makes one driver of them all.
//
// To add one, write a file here with its [Declaration], add that to [BuiltIn], and run
// `go generate ./pkg/clusterfile`, which gives its field to the schema and so to the loader.
package drivers

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/drivers/series"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// BuiltIn has every driver that Slipway comes with.
var BuiltIn = Set{
	containerNodes,
	sshHosts,
	thisMachine,
}

// Declaration is all that Slipway knows of a driver.
type Declaration struct {
	// Name is the Driver of its hosts, also of those that it finds by itself.
	Name string
	// Field describes the field of a host group, with Name as its key, that asks for the driver's
	// nodes. It is nil for ips, container and local, which are Go fields of clusterfile.HostGroup.
	Field *Field
	// New must not connect. Open gets only the driver's own hosts, and with none looks for the
	// cluster's. Create and Remove come after it, with the driver's disposable machines, if any.
	// The result may be an infra.Stopper.
	New func(Inputs) infra.Driver
	// Clusters names the clusters that have something of the driver's. It is nil if the driver
	// knows only the machines that it is told of.
	Clusters func(context.Context) ([]string, error)
	// NotInstalled, if set, is wrapped by errors that mean that this machine lacks what the driver
	// works through, which so holds no cluster.
	NotInstalled error
}

// Field is what a Clusterfile may say to a driver. It always has count, which gives the nodes their
// names and which scale-up and scale-down change. Each description starts with its key, as in
// "disk is the size of each disk. Default: 20Gi."
type Field struct {
	Description string
	// Settings describes the other entries, by key. The driver gets them as text in Host.Settings, and
	// checks them in Open. They are recorded, so none may be a secret.
	Settings map[string]string
}

// Inputs is what a driver is made from.
type Inputs struct {
	File    *clusterfile.Clusterfile
	Options infra.Options
	Sharing logins.Sharing
	// Run is for a node's commands to go through. It may be nil.
	Run *series.Run
}

// Set is the drivers that a cluster's hosts may use.
type Set []Declaration

// New returns the built-in drivers as one.
func New(file *clusterfile.Clusterfile, opts infra.Options, sharing logins.Sharing) infra.Driver {
	return BuiltIn.New(file, opts, sharing)
}

// Clusters names the clusters that the built-in drivers find.
func Clusters(ctx context.Context) ([]string, error) { return BuiltIn.Clusters(ctx) }

// New returns a driver that hands each host to its own.
func (s Set) New(file *clusterfile.Clusterfile, opts infra.Options, sharing logins.Sharing) infra.Driver {
	in := Inputs{File: file, Options: opts, Sharing: sharing, Run: series.NewRun(sharing)}
	var all combined
	for _, declared := range s {
		all = append(all, &part{Declaration: declared, driver: declared.New(in)})
	}
	return all
}

// Clusters names the clusters that the drivers find, in order. One that fails hides only its own.
func (s Set) Clusters(ctx context.Context) ([]string, error) {
	var names []string
	var failures []error
	for _, declared := range s {
		if declared.Clusters == nil {
			continue
		}
		found, err := declared.Clusters(ctx)
		if names = append(names, found...); !errors.Is(err, declared.NotInstalled) {
			failures = append(failures, err)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), errors.Join(failures...)
}
