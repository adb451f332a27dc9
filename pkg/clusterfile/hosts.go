package clusterfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Role is what a node does in the cluster.
type Role string

// The roles. A file may also spell them control-plane and worker.
const (
	RoleMaster Role = "master"
	RoleNode   Role = "node"
)

func roleNames() []string { return []string{"master", "node", "control-plane", "worker"} }

func (role *Role) parse(text string) error {
	switch text {
	case "master", "control-plane":
		*role = RoleMaster
	case "node", "worker":
		*role = RoleNode
	default:
		return unknown("role", text, roleNames())
	}
	return nil
}

// The values of [Host.Driver].
const (
	DriverContainer = "container"
	DriverSSH       = "ssh"
)

// Host is one node, with the settings of its group and of the cluster applied.
type Host struct {
	Name    string // the node name of a container; empty for an SSH host
	Driver  string // DriverContainer or DriverSSH
	Address string // an IP address, without brackets, or a DNS name; empty for a container
	Port    int    // the SSH port; 0 for a container
	Roles   []Role
	Labels  map[string]string
	Taints  []Taint
	Env     Env // spec.env with the group's on top
	SSH     SSH // spec.ssh with the group's on top; zero for a container; paths may start with ~
	// Container is nil for an SSH host. Only a group's first node has Ports and FQDN.
	Container *Container
	Index     int // the position in its group, from 0
}

// IsMaster reports whether the host runs the control plane.
func (h Host) IsMaster() bool { return slices.Contains(h.Roles, RoleMaster) }

// IsWorker reports whether the host has the node role, which a master may have too.
func (h Host) IsWorker() bool { return slices.Contains(h.Roles, RoleNode) }

// Hosts returns every node in file order, with ranges and counts expanded. They
// are copies, which the caller may change.
func (c *Clusterfile) Hosts() []Host {
	var hosts []Host
	prefixes := c.namePrefixes()
	for i, group := range c.Spec.Hosts {
		members := group.sshHosts(c.Spec.SSH)
		if group.Container != nil {
			members = group.Container.hosts(prefixes[i])
		}
		for index, h := range members {
			h.Index = index
			h.Roles = distinct(group.Roles)
			h.Labels = maps.Clone(group.Labels)
			h.Taints = slices.Clone(group.Taints)
			h.Env = Env{}
			maps.Copy(h.Env, c.Spec.Env)
			maps.Copy(h.Env, group.Env)
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (g HostGroup) sshHosts(base SSH) []Host {
	var hosts []Host
	for _, entry := range g.IPs {
		addresses, port, _ := parseAddresses(entry) // loading has refused bad ones
		ssh := g.SSH.over(base)
		ssh.Port = cmp.Or(port, ssh.Port)
		for _, address := range addresses {
			hosts = append(hosts, Host{Driver: DriverSSH, Address: address, Port: int(ssh.Port), SSH: ssh})
		}
	}
	return hosts
}

// over fills the gaps in s from base. The three sources of a password count as one field.
func (s SSH) over(base SSH) SSH {
	s.User = cmp.Or(s.User, base.User)
	s.Port = cmp.Or(s.Port, base.Port)
	s.PK = cmp.Or(s.PK, base.PK)
	s.PKPasswd = cmp.Or(s.PKPasswd, base.PKPasswd)
	if cmp.Or(s.Passwd, s.PasswdEnv, s.PasswdFile) == "" {
		s.Passwd, s.PasswdEnv, s.PasswdFile = base.Passwd, base.PasswdEnv, base.PasswdFile
	}
	return s
}

func (c Container) hosts(prefix string) []Host {
	var hosts []Host
	for index := range c.Count {
		own := c
		own.Ports, own.Mounts = slices.Clone(c.Ports), slices.Clone(c.Mounts)
		if index > 0 {
			own.Ports, own.FQDN = nil, ""
		}
		hosts = append(hosts, Host{Name: c.nodeName(prefix, index), Driver: DriverContainer, Container: &own})
	}
	return hosts
}

// namePrefixes returns, for each group of containers, how its default node names
// start. Every such group takes a number, even an empty one or one with a
// hostname, so that changing one group never renames the nodes of another.
func (c *Clusterfile) namePrefixes() []string {
	prefixes := make([]string, len(c.Spec.Hosts))
	groups := map[Role]int{}
	for i, group := range c.Spec.Hosts {
		if group.Container == nil {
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

func (c Container) nodeName(prefix string, index int) string {
	if c.Hostname != "" && index == 0 {
		return c.Hostname
	}
	return fmt.Sprintf("%s-%d", cmp.Or(c.Hostname, prefix), index+1)
}

func distinct(roles []Role) []Role {
	var out []Role
	for _, role := range roles {
		if !slices.Contains(out, role) {
			out = append(out, role)
		}
	}
	return out
}
