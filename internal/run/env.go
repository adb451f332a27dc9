package run

import (
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Env returns the variables for a program on a member, with those that the Clusterfile gives to
// host. Before the nodes are known, member is nil and stand-ins describe it.
func (c *Cluster) Env(host clusterfile.Host, member *Member) app.Env {
	env := app.ClusterEnv(c.File, host, c.Kubernetes, c.Secrets)
	if member == nil {
		env.DescribeStandIn(host.Roles)
		return env
	}
	address := ""
	if recorded, _ := c.Record.Node(member.Name()); len(recorded.Addresses) > 0 {
		address = recorded.Addresses[0].Addr().String()
	}
	env.DescribeNode(member.Name(), address, member.Host.Roles)
	return env
}

// FirstMaster is the host whose variables applications get, whichever master runs them.
func (c *Cluster) FirstMaster() clusterfile.Host {
	hosts := c.File.Hosts()
	return hosts[slices.IndexFunc(hosts, clusterfile.Host.IsMaster)]
}

// Inputs returns what the Clusterfile adds to an image.
func (c *Cluster) Inputs(of Image, env app.Env) app.Inputs {
	in := app.InputsFor(c.File, of.Spelling, env)
	if applications := c.Images.OfType(image.TypeApplication); len(applications) > 0 && applications[0].Name == of.Name {
		in.Command = c.File.Spec.Command
	}
	return in
}
