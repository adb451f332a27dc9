package clusterfiles

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// Grown returns the cluster with further hosts, given as for [clusterfile.FromFlags]. They are like the
// first group of their role that is also counted, or also listed. An address that the cluster has in that
// role is passed over.
func Grown(c *clusterfile.Clusterfile, masters, nodes string) (*clusterfile.Clusterfile, error) {
	result := *c
	result.Spec.Hosts = slices.Clone(c.Spec.Hosts)
	for _, wish := range []struct {
		role        clusterfile.Role
		flag, value string
	}{{clusterfile.RoleMaster, "--masters", strings.TrimSpace(masters)}, {clusterfile.RoleNode, "--nodes", strings.TrimSpace(nodes)}} {
		if wish.value == "" {
			continue
		}
		added, err := clusterfile.ParseHostGroup(wish.role, wish.value)
		if err != nil {
			return nil, &clusterfile.Error{Problems: []clusterfile.Problem{{Path: wish.flag, Message: err.Error()}}}
		}
		if isCounted(added) {
			addCount(&result, wish.role, added.Container.Count)
		} else {
			addAddresses(&result, wish.role, added)
		}
	}
	// Loading it again checks the whole.
	text, err := result.Commented()
	if err != nil {
		return nil, err
	}
	return clusterfile.Load(bytes.NewReader(text), clusterfile.LoadOptions{Filename: "the cluster with the new nodes"})
}

// modelFor returns the index of the group that new hosts are to be like, or -1.
func modelFor(c *clusterfile.Clusterfile, role clusterfile.Role, counted bool) int {
	return slices.IndexFunc(c.Spec.Hosts, func(g clusterfile.HostGroup) bool {
		return isCounted(g) == counted && slices.Contains(g.Roles, clusterfile.RoleMaster) == (role == clusterfile.RoleMaster)
	})
}

func addAddresses(c *clusterfile.Clusterfile, role clusterfile.Role, added clusterfile.HostGroup) {
	if model := modelFor(c, role, false); model >= 0 {
		ips := added.IPs
		added = c.Spec.Hosts[model]
		added.IPs, added.Names, added.NodeIPs, added.SSH.HostKeys, added.Local = ips, nil, nil, nil, false
	}
	old, alone := c.Hosts(), clusterfile.Clusterfile{Spec: c.Spec}
	alone.Spec.Hosts = []clusterfile.HostGroup{added}
	c.Spec.Hosts = append(c.Spec.Hosts, Without(&alone, func(h clusterfile.Host) bool {
		return slices.ContainsFunc(old, func(o clusterfile.Host) bool {
			return o.Address == h.Address && o.Port == h.Port && o.IsMaster() == h.IsMaster()
		})
	}).Spec.Hosts...)
}

// emptyGroup is for the first counted nodes of a role. They get the driver of the other role's, or are containers.
func emptyGroup(c *clusterfile.Clusterfile, role clusterfile.Role) clusterfile.HostGroup {
	group := clusterfile.HostGroup{Roles: []clusterfile.Role{role}}
	switch other := slices.IndexFunc(c.Spec.Hosts, isCounted); {
	case other < 0:
		group.Container = &clusterfile.Container{}
	case c.Spec.Hosts[other].Machines != nil:
		group.Machines = c.Spec.Hosts[other].Machines
		setCount(&group, 0)
	default:
		like := c.Spec.Hosts[other].Container
		group.Container = &clusterfile.Container{Image: like.Image, Network: like.Network}
	}
	return group
}

func addCount(c *clusterfile.Clusterfile, role clusterfile.Role, count int) {
	i := modelFor(c, role, true)
	if i < 0 {
		c.Spec.Hosts = append(c.Spec.Hosts, emptyGroup(c, role))
		i = len(c.Spec.Hosts) - 1
	}
	// New numbers follow the highest in use, so that a name says which node is newer.
	next := 0
	for _, name := range namesOf(c.Hosts()) {
		number, _ := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
		if name == c.DefaultName(i, 0) {
			number = 1
		}
		if number > next && name == c.DefaultName(i, number-1) {
			next = number
		}
	}
	group, names := &c.Spec.Hosts[i], namesOf(c.HostsByGroup()[i])
	byDefault := len(group.Names) == 0 && next == len(names)
	// One too many is enough for loading to refuse them.
	for index := range min(count, clusterfile.MaxHosts+1) {
		names = append(names, c.DefaultName(i, next+index))
	}
	if !byDefault {
		group.Names = names
	}
	setCount(group, len(names))
}
