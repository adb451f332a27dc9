package desired

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// SharedSpec has what is the same for every node, and known before any is looked at.
func (c *Cluster) SharedSpec() install.Spec {
	file := c.File.Spec
	return install.Spec{Base: c.Base, Kubeadm: c.Kubeadm, Runtime: c.Runtime, Host: install.Host{
		OpenFirewall: file.Firewall == clusterfile.FirewallOpen, KeepSwap: file.Swap == clusterfile.SwapKeep,
		NoChecksumOffload: file.DisableChecksumOffload, Modules: file.KernelModules, Aliases: file.HostAliases,
		Snapshots: install.Snapshots{Every: file.Backup.Interval(), Keep: file.Backup.Kept()},
		Speaker:   file.Addons.LoadBalancer != nil, PrivateFiles: file.Profile == clusterfile.ProfileCIS,
	}}
}

// Spec is all that a node of the record should hold. The base must have been unpacked for it.
func (c *Cluster) Spec(node *snapshot.Node, record *records.Record) install.Spec {
	spec, host := c.SharedSpec(), node.Host
	spec.Base, spec.Extra = c.BaseFor(node.Facts.Arch), c.CopiesFor(node)
	spec.Owner = install.Owner{Cluster: record.Name, UID: record.UID}
	spec.Host.Sysctls, spec.Host.KubeletArgs, spec.Host.Env, spec.Host.GPU = c.sysctlsOf(host), host.KubeletArgs, host.Env, host.GPU
	spec.Network = c.Network(record)
	spec.Self = spec.Network.Nodes[slices.IndexFunc(spec.Network.Nodes, func(p install.Peer) bool { return p.Name == node.Name })]
	if spec.Self.Master {
		spec.Record = record.Encode()
		for _, file := range c.Kubeadm.ServerFiles() {
			spec.Extra = append(spec.Extra, infradriver.NewFile(file.Path, 0o644, file.Content))
		}
	}
	if port := c.File.Spec.ClusterRegistry.Port; registry.DeliveryOf(c.File) == registry.FromMasters {
		// Opened ahead of need, so that load-image can leave the firewall alone.
		if spec.Host.RegistryPort = int(port); spec.Self.Master && len(record.Served) > 0 {
			spec.Extra = append(spec.Extra, registry.Unit(port))
		}
	}
	spec.Runtime.Mirror = registry.MirrorFor(c.File, record, record.Served, node.Name)
	spec.Runtime.Mirror.ClientCert = c.Kubeadm.KubeletClientCert(spec.Self.Master, host.KubeletArgs)
	return spec
}

// Network is that of the record's nodes.
func (c *Cluster) Network(record *records.Record) install.Network {
	file, network := c.File.Spec.Network, record.Network()
	network.AlwaysTunnel = file.Encapsulation == clusterfile.EncapsulationVXLAN
	network.EnforcesPolicy = c.EnforcesPolicy()
	network.PodSubnets, network.ServiceSubnets = file.PodPrefixes(), file.ServicePrefixes()
	return network
}

// runtimeOf reads the registries' passwords, from wherever the Clusterfile says they are.
func runtimeOf(file *clusterfile.Clusterfile) (install.Runtime, error) {
	runtime := install.Runtime{ContainerRuntime: file.Spec.ContainerRuntime, Registries: slices.Clone(file.Spec.Registries)}
	var problems []error
	for i := range runtime.Registries {
		registry := &runtime.Registries[i]
		var err error
		if registry.Password, err = registry.Secret(); err == nil && registry.Username != "" && registry.Password == "" {
			err = fmt.Errorf("registry %s has a username and no password: set password, passwordEnv or passwordFile", registry.Host)
		}
		problems = append(problems, err)
	}
	return runtime, errors.Join(problems...)
}
