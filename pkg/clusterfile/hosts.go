package clusterfile

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// The drivers of the fields container, ips and local.
const (
	DriverLocal     = "local"
	DriverContainer = "container"
	DriverSSH       = "ssh"
)

// LocalAddress stands for the machine that runs Slipway, with a Port of 0.
const LocalAddress = "localhost"

// Host is one node, with the settings of its group and of the cluster applied.
type Host struct {
	Name    string // the node name; empty for an SSH host whose group has no names
	Driver  string // as [HostGroup.Driver]
	Address string // an IP address, without brackets, or a DNS name; empty for a container
	Port    int    // the SSH port, 22 unless given; 0 for a container
	Roles   []Role
	Labels  map[string]string
	Taints  []Taint
	Env     Env // spec.env with the group's on top
	// SSH is spec.ssh with the group's on top, and zero for a container. Its User and Port are
	// zero unless given, so that ~/.ssh/config can apply. Its paths may start with ~.
	SSH         SSH
	NodeIPs     []netip.Addr      // from nodeIPs, the cluster's first family first
	KubeletArgs map[string]string // by flag name, without dashes
	Sysctls     map[string]string // spec.sysctls with the group's on top, by path below /proc/sys
	GPU         GPU
	// Container is nil for the other drivers. Only a group's first node has Ports and FQDN.
	Container *Container
	// Settings are those of the group's [Machines].
	Settings map[string]string
	Index    int // the position in its group, from 0
}

// IsMaster reports whether the host runs the control plane.
func (h Host) IsMaster() bool { return slices.Contains(h.Roles, RoleMaster) }

// IsWorker reports whether the host has the node role, which a master may have too.
func (h Host) IsWorker() bool { return slices.Contains(h.Roles, RoleNode) }

// Hosts returns every node in file order, with ranges and counts expanded. Changing one leaves the
// file as it is, but hosts share the maps and lists that they have in common: clone one to change it.
func (c *Clusterfile) Hosts() []Host { return slices.Concat(c.HostsByGroup()...) }

// HostsByGroup is [Clusterfile.Hosts] with one list for each entry of spec.hosts.
func (c *Clusterfile) HostsByGroup() [][]Host {
	hosts := make([][]Host, len(c.Spec.Hosts))
	prefixes, ipv6First := c.namePrefixes(), c.Spec.Network.ipv6First()
	env, sysctls, login := Env{}, maps.Clone(c.Spec.Sysctls), c.Spec.SSH.clone()
	maps.Copy(env, c.Spec.Env)
	for i, group := range c.Spec.Hosts {
		if group.counted() != nil {
			hosts[i] = group.countedHosts(prefixes[i])
		} else {
			hosts[i] = group.sshHosts(group.SSH.clone().over(login), ipv6First)
		}
		shared := Host{
			Roles: distinct(group.Roles), Labels: maps.Clone(group.Labels), Taints: slices.Clone(group.Taints),
			KubeletArgs: maps.Clone(group.KubeletExtraArgs), Env: overlaid(env, group.Env), Sysctls: overlaid(sysctls, group.Sysctls),
		}
		for index := range hosts[i] {
			h := &hosts[i][index]
			h.Index, h.GPU, h.Roles, h.Labels, h.Taints = index, group.GPU, shared.Roles, shared.Labels, shared.Taints
			h.KubeletArgs, h.Env, h.Sysctls = shared.KubeletArgs, shared.Env, shared.Sysctls
			if index < len(group.Names) {
				h.Name = strings.ToLower(group.Names[index])
			}
		}
	}
	return hosts
}

// overlaid returns under itself if there is nothing to lay over it.
func overlaid[M ~map[string]string](under, over M) M {
	if len(over) == 0 {
		return under
	}
	both := M{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

func (g HostGroup) sshHosts(login SSH, ipv6First bool) []Host {
	// Loading has refused bad entries, and lists of the wrong length.
	var hosts []Host
	for _, entry := range g.IPs {
		addresses, port, _ := parseAddresses(entry)
		for _, address := range addresses {
			hosts = append(hosts, sshHost(address, port, login))
		}
	}
	if g.Local {
		hosts = []Host{{Driver: DriverLocal, Address: LocalAddress}}
	}
	var nodeIPs [][]netip.Addr
	for _, entry := range g.NodeIPs {
		nodes, _ := parseNodeIPs(entry, ipv6First)
		nodeIPs = append(nodeIPs, nodes...)
	}
	for i := range hosts {
		if i < len(nodeIPs) {
			hosts[i].NodeIPs = nodeIPs[i]
		}
	}
	return hosts
}

func sshHost(address string, port uint16, ssh SSH) Host {
	ssh.Port = cmp.Or(port, ssh.Port)
	return Host{Driver: DriverSSH, Address: address, Port: int(cmp.Or(ssh.Port, defaultSSHPort)), SSH: ssh}
}

// Driver names the driver of the group's nodes: DriverSSH, DriverContainer, DriverLocal, or that of its Machines.
func (g HostGroup) Driver() string {
	switch {
	case g.Machines != nil:
		return g.Machines.Driver
	case g.Container != nil:
		return DriverContainer
	case g.Local:
		return DriverLocal
	}
	return DriverSSH
}

// counted returns what numbers and names the nodes of a group whose driver makes them, or nil.
func (g HostGroup) counted() *Container {
	if g.Machines != nil {
		return &Container{Count: g.Machines.Count}
	}
	return g.Container
}

func (g HostGroup) countedHosts(prefix string) []Host {
	c := *g.counted()
	hosts := make([]Host, max(c.Count, 0))
	for index := range hosts {
		hosts[index] = Host{Name: c.nodeName(prefix, index), Driver: g.Driver()}
		if g.Machines != nil {
			hosts[index].Settings = maps.Clone(g.Machines.Settings)
			continue
		}
		own := c
		own.Ports, own.Mounts = slices.Clone(c.Ports), slices.Clone(c.Mounts)
		if index > 0 {
			own.Ports, own.FQDN = nil, ""
		}
		hosts[index].Container = &own
	}
	return hosts
}

// namePrefixes returns, for each counted group, how its default node names
// start. Every such group takes a number, even an empty one or one with a
// hostname, so that changing one group never renames the nodes of another.
func (c *Clusterfile) namePrefixes() []string {
	prefixes := make([]string, len(c.Spec.Hosts))
	groups := map[Role]int{}
	for i, group := range c.Spec.Hosts {
		if group.counted() == nil {
			continue
		}
		role := RoleNode
		if slices.Contains(group.Roles, RoleMaster) {
			role = RoleMaster
		}
		groups[role]++
		prefixes[i] = c.Metadata.Name + "-" + string(role)
		if groups[role] > 1 {
			prefixes[i] += strconv.Itoa(groups[role])
		}
	}
	return prefixes
}

// DefaultName returns the name of a group's node at an index, from 0, if the group has no names.
// The group must not be one of ips.
func (c *Clusterfile) DefaultName(group, index int) string {
	return c.Spec.Hosts[group].counted().nodeName(c.namePrefixes()[group], index)
}

func (c Container) nodeName(prefix string, index int) string {
	if c.Hostname != "" && index == 0 {
		return c.Hostname
	}
	return fmt.Sprintf("%s-%d", cmp.Or(c.Hostname, prefix), index+1)
}

// String is what the host is called in messages: its name if the Clusterfile gives one, and
// otherwise its address, with the port unless that is 22.
func (h Host) String() string {
	switch {
	case h.Name != "":
		return h.Name
	case h.Port == 22 || h.Port == 0:
		return h.Address
	}
	return net.JoinHostPort(h.Address, strconv.Itoa(h.Port))
}
