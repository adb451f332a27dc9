package clusterfiles

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// Without returns the cluster less the hosts for which goes is true. The others keep their names.
func Without(c *clusterfile.Clusterfile, goes func(clusterfile.Host) bool) *clusterfile.Clusterfile {
	result := *c
	result.Spec.Hosts = nil
	for _, group := range groupsOf(c, func(h clusterfile.Host) bool { return !goes(h) }) {
		// An empty counted group keeps its number, on which later groups' names depend.
		if isCounted(group) || len(group.IPs) > 0 || group.Local {
			result.Spec.Hosts = append(result.Spec.Hosts, group)
		}
	}
	hosts := c.Hosts()
	if i := slices.IndexFunc(hosts, func(h clusterfile.Host) bool { return h.IsMaster() && h.Container != nil }); i >= 0 && goes(hosts[i]) {
		result.Spec.API.Port = 0 // the others have theirs already
	}
	return &result
}

// With returns the cluster and those hosts of other for which stays is true. Their credentials
// are those in logins: other may come from the cluster, which must not choose among the user's.
func With(c, other, logins *clusterfile.Clusterfile, stays func(clusterfile.Host) bool) *clusterfile.Clusterfile {
	result := *c
	result.Spec.Hosts = slices.Clone(c.Spec.Hosts)
	named := Without(other, func(h clusterfile.Host) bool { return !stays(h) })
	groups := groupsByHost(logins)
	for i, hosts := range named.HostsByGroup() {
		if len(hosts) == 0 {
			continue
		}
		group := named.Spec.Hosts[i]
		if group.SSH = loginOf(logins, group, groups.with(hosts)); isCounted(group) {
			group.Names = namesOf(hosts)
		} else if !group.Local {
			group.SSH.Port = hosts[0].SSH.Port
			group.IPs = addressesOf(hosts, group.SSH.Port)
		}
		result.Spec.Hosts = append(result.Spec.Hosts, group)
	}
	return &result
}

// groupsOf returns each group with only the hosts that stay.
func groupsOf(c *clusterfile.Clusterfile, stays func(clusterfile.Host) bool) []clusterfile.HostGroup {
	groups := slices.Clone(c.Spec.Hosts)
	for i, all := range c.HostsByGroup() {
		group, hosts := &groups[i], slices.DeleteFunc(slices.Clone(all), func(h clusterfile.Host) bool { return !stays(h) })
		if len(hosts) == len(all) {
			continue
		}
		if len(group.Names) > 0 || (isCounted(*group) && len(hosts) > 0 && hosts[len(hosts)-1].Index >= len(hosts)) {
			group.Names = namesOf(hosts)
		}
		if isCounted(*group) {
			if setCount(group, len(hosts)); group.Container != nil && (len(hosts) == 0 || hosts[0].Index > 0) {
				group.Container.Ports, group.Container.FQDN = nil, ""
			}
			continue
		}
		group.IPs, group.NodeIPs, group.Local = addressesOf(hosts, group.SSH.Over(c.Spec.SSH).Port), nil, false
		for _, host := range hosts {
			if len(host.NodeIPs) > 0 {
				group.NodeIPs = append(group.NodeIPs, strings.ReplaceAll(strings.Trim(fmt.Sprint(host.NodeIPs), "[]"), " ", ","))
			}
		}
	}
	return groups
}

// isCounted reports whether the group's driver makes its nodes.
func isCounted(group clusterfile.HostGroup) bool {
	return group.Container != nil || group.Machines != nil
}

// setCount gives the group a field of its own to change, as it shares the old one with another file.
func setCount(group *clusterfile.HostGroup, count int) {
	if group.Machines != nil {
		group.Machines = new(*group.Machines)
		group.Machines.Count = count
	} else {
		group.Container = new(*group.Container)
		group.Container.Count = count
	}
}

func namesOf(hosts []clusterfile.Host) (names []string) {
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// addressesOf writes a port only where it is not the usual one.
func addressesOf(hosts []clusterfile.Host, usual uint16) (addresses []string) {
	for _, host := range hosts {
		address := host.Address
		if host.SSH.Port != usual {
			address = net.JoinHostPort(address, strconv.Itoa(host.Port))
		}
		addresses = append(addresses, address)
	}
	return addresses
}
