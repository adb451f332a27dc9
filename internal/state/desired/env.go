package desired

import (
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Env returns the variables for a program on a node, with those that the Clusterfile gives to host. record may be nil.
func (c *Cluster) Env(host clusterfile.Host, node *snapshot.Node, record *records.Record) app.Env {
	env, address := app.ClusterEnv(c.File, host, c.Kubernetes, c.Secrets), ""
	if recorded, _ := record.Node(node.Name); len(recorded.Addresses) > 0 {
		address = recorded.Addresses[0].Addr().String()
	}
	env.DescribeNode(node.Name, address, node.Host.Roles)
	return env
}

// Application returns an image as the leading master gets it.
func (c *Cluster) Application(of Image, leader *snapshot.Node, record *records.Record) (*image.Payload, app.Inputs) {
	arch := ""
	if leader.Facts != nil {
		arch = leader.Facts.Arch
	}
	if a, is := addon.Of(of.Name); is {
		return of.Payload(arch), c.addonInputs(a, record)
	}
	return of.Payload(arch), c.Inputs(of, c.Env(c.FirstMaster(), leader, record))
}

// FirstMaster is the host whose variables applications get, whichever master runs them.
func (c *Cluster) FirstMaster() clusterfile.Host {
	hosts := c.File.Hosts()
	return hosts[slices.IndexFunc(hosts, clusterfile.Host.IsMaster)]
}

// Inputs returns what the Clusterfile adds to an image.
func (c *Cluster) Inputs(of Image, env app.Env) app.Inputs {
	if a, is := addon.Of(of.Name); is {
		return c.addonInputs(a, nil)
	}
	in := app.InputsFor(c.File, of.Spelling, env)
	if applications := c.OwnApplications(); len(applications) > 0 && applications[0].Name == of.Name {
		in.Command = c.File.Spec.Command
	}
	return in
}
