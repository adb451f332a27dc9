// Package clusterfiles derives one Clusterfile from another: with more hosts or fewer, or from a
// cluster's record and the user's own file.
package clusterfiles

import (
	"math"
	"net"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// HostAt returns an SSH host that the file does not list, with the settings of the spec. A port of 0
// leaves the port to those.
func HostAt(c *clusterfile.Clusterfile, address string, port int, roles []clusterfile.Role) clusterfile.Host {
	if address == clusterfile.LocalAddress && port == 0 {
		return hostsOf(c.Spec, clusterfile.HostGroup{Roles: roles, Local: true})[0]
	}
	// The address comes from a record, and must give one host whatever it is.
	group := clusterfile.HostGroup{Roles: roles, IPs: []string{"unlisted"}}
	if port > 0 && port <= math.MaxUint16 {
		group.SSH.Port = uint16(port)
	}
	host := hostsOf(c.Spec, group)[0]
	host.Address = address
	if spelt := hostsAt(address); len(spelt) == 1 {
		host.Address = spelt[0].Address
	}
	return host
}

// ExpandRange returns each address of a range such as 192.0.2.10-192.0.2.12, with the range's port if
// it has one. Anything else is returned as it is.
func ExpandRange(entry string) []string {
	hosts := hostsAt(entry)
	if len(hosts) == 0 || net.ParseIP(hosts[0].Address) == nil {
		return []string{entry}
	}
	return addressesOf(hosts, 0)
}

// hostsAt expands an entry of ips. A faulty one gives no hosts.
func hostsAt(entry string) []clusterfile.Host {
	return hostsOf(clusterfile.Spec{}, clusterfile.HostGroup{IPs: []string{entry}})
}

func hostsOf(spec clusterfile.Spec, group clusterfile.HostGroup) []clusterfile.Host {
	spec.Hosts = []clusterfile.HostGroup{group}
	return (&clusterfile.Clusterfile{Spec: spec}).Hosts()
}

// WithBase returns a Clusterfile that had no base image with one.
func WithBase(c *clusterfile.Clusterfile, name string) *clusterfile.Clusterfile {
	result := *c
	result.Spec.Image = append([]string{name}, c.Spec.Image...)
	return &result
}
