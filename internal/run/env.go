package run

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Env returns the variables for a program on a member, with those that the Clusterfile gives to
// host. Before the nodes are known, member is nil and stand-ins describe it.
func (c *Cluster) Env(host clusterfile.Host, member *Member) app.Env {
	name, address, roles := "node", "192.0.2.1", host.Roles
	if member != nil {
		name, address, roles = member.Name(), "", member.Host.Roles
		if recorded, _ := c.Record.Node(name); len(recorded.Addresses) > 0 {
			address = recorded.Addresses[0].Addr().String()
		}
	}
	var roleNames []string
	for _, role := range roles {
		roleNames = append(roleNames, string(role))
	}
	env := c.clusterEnv(host, c.Kubernetes)
	// Each second name is the one that images and hooks made for sealos or sealer use.
	maps.Copy(env.Supplied, clusterfile.Env{
		"SLIPWAY_NODE":    name,
		"SLIPWAY_NODE_IP": address, "HostIP": address,
		"SLIPWAY_ROLES": strings.Join(roleNames, ","), "SEALOS_SYS_RUN_MODE": strings.Join(roleNames, ","),
	})
	return env
}

func (c *Cluster) clusterEnv(host clusterfile.Host, version string) app.Env {
	return app.Env{Given: host.Env, Secrets: c.Secrets, Supplied: clusterfile.Env{
		"SLIPWAY_CLUSTER":        c.File.Metadata.Name,
		"SLIPWAY_POD_SUBNET":     c.File.Spec.Network.PodSubnet,
		"SLIPWAY_SERVICE_SUBNET": c.File.Spec.Network.ServiceSubnet,
		"SLIPWAY_KUBE_VERSION":   version, "SEALOS_SYS_KUBE_VERSION": version,
	}}
}

// FirstMaster is the host whose variables applications get, whichever master runs them.
func (c *Cluster) FirstMaster() clusterfile.Host {
	hosts := c.File.Hosts()
	return hosts[slices.IndexFunc(hosts, clusterfile.Host.IsMaster)]
}

// Inputs returns what the Clusterfile adds to an image.
func (c *Cluster) Inputs(of Image, env app.Env) app.Inputs {
	in := app.Inputs{Env: env}
	for _, config := range c.File.Configs {
		if config.Spec.Match == "" || config.Spec.Match == of.Spelling {
			in.Configs = append(in.Configs, config)
		}
	}
	if applications := c.Images.OfType(image.TypeApplication); len(applications) > 0 && applications[0].Name == of.Name {
		in.Command = c.File.Spec.Command
	}
	return in
}
