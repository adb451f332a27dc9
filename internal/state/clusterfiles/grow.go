package clusterfiles

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// Grown returns the cluster with further hosts, given as for [clusterfile.FromFlags]. They are like the first
// group that has their role and their driver. An address that the cluster has in that role is passed over.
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
		grow(&result, added)
	}
	// Loading it again checks the whole.
	text, err := result.Commented()
	if err != nil {
		return nil, err
	}
	return clusterfile.Load(bytes.NewReader(text), clusterfile.LoadOptions{Filename: "the cluster with the new nodes"})
}

func grow(c *clusterfile.Clusterfile, added clusterfile.HostGroup) {
	master := added.Roles[0] == clusterfile.RoleMaster
	sameDriver := func(g clusterfile.HostGroup) bool { return (g.Container == nil) == (added.Container == nil) }
	model := slices.IndexFunc(c.Spec.Hosts, func(g clusterfile.HostGroup) bool {
		return sameDriver(g) && slices.Contains(g.Roles, clusterfile.RoleMaster) == master
	})
	if added.Container != nil && model >= 0 {
		growContainers(c, model, added.Container.Count)
		return
	}
	if other := slices.IndexFunc(c.Spec.Hosts, sameDriver); other >= 0 && added.Container != nil {
		like := c.Spec.Hosts[other].Container
		added.Container.Image, added.Container.Network = like.Image, like.Network
	} else if model >= 0 {
		ips := added.IPs
		added = c.Spec.Hosts[model]
		added.IPs, added.Names, added.NodeIPs = ips, nil, nil
		added.SSH.HostKeys = nil
	}
	old := c.Hosts()
	c.Spec.Hosts = append(c.Spec.Hosts, added)
	if added.Container != nil {
		return
	}
	last := clusterfile.Clusterfile{Spec: c.Spec}
	last.Spec.Hosts = []clusterfile.HostGroup{added}
	c.Spec.Hosts = append(c.Spec.Hosts[:len(c.Spec.Hosts)-1], Without(&last, func(h clusterfile.Host) bool {
		return slices.ContainsFunc(old, func(o clusterfile.Host) bool {
			return o.Address == h.Address && o.Port == h.Port && o.IsMaster() == master
		})
	}).Spec.Hosts...)
}

func growContainers(c *clusterfile.Clusterfile, i, count int) {
	group, container := &c.Spec.Hosts[i], *c.Spec.Hosts[i].Container
	taken := namesOf(c.Hosts())
	names, byDefault := namesOf(c.HostsByGroup()[i]), len(group.Names) == 0
	// New numbers follow the highest in use, so that a name says which node is newer.
	next := 0
	for _, name := range taken {
		number, _ := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
		if name == container.Hostname {
			number = 1
		}
		if number > next && name == c.DefaultName(i, number-1) {
			next = number
		}
	}
	for index := range min(count, clusterfile.MaxHosts) {
		names = append(names, c.DefaultName(i, next+index))
	}
	if !byDefault || next != container.Count {
		group.Names = names
	}
	container.Count, group.Container = len(names), &container
}
