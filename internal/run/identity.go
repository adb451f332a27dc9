package run

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Label stands for the member in events and errors. Unlike its Name, it is known from the start.
func (m *Member) Label() string { return m.Host.String() }

// Name is the node's name in Kubernetes. For an SSH host it may be empty until Identify.
func (m *Member) Name() string { return cmp.Or(m.Host.Name, m.name) }

// Inventory returns the node's inventory if it belongs to the named cluster, or to none yet.
func (m *Member) Inventory(cluster string) (install.Inventory, bool) {
	if m.Facts == nil {
		return install.Inventory{}, false
	}
	inventory, found, err := install.ReadInventory(m.Facts)
	return inventory, found && err == nil && (inventory.Cluster == cluster || inventory.Cluster == "")
}

// Installed reports whether the named cluster has begun to install the node.
func (m *Member) Installed(cluster string) bool {
	inventory, ours := m.Inventory(cluster)
	return ours && inventory.Cluster != ""
}

// Login is how the record knows an SSH host. It is zero for a container.
func (m *Member) Login() records.Login {
	return records.Login{Address: m.Host.Address, Port: m.Host.Port}
}

// Identify names the SSH hosts. A node keeps its name when its host's changes.
func (c *Cluster) Identify(record *records.Record) {
	for _, member := range c.All() {
		inventory, _ := member.Inventory(c.File.Metadata.Name)
		recorded, _ := record.NodeAt(member.Login())
		member.name = cmp.Or(inventory.Node, recorded.Name)
		if member.name == "" && member.Facts != nil {
			member.name = strings.ToLower(member.Facts.Hostname)
		}
	}
}

// Addrs returns the member's Addresses without their prefix lengths.
func (m *Member) Addrs() []netip.Addr {
	addresses := make([]netip.Addr, len(m.Addresses))
	for i, address := range m.Addresses {
		addresses[i] = address.Addr()
	}
	return addresses
}

// ChooseAddresses picks the node's address in each of the cluster's families: the one that the
// Clusterfile gives, else the one that it has in the record, else the one by which it was reached,
// else the only likely one.
func (m *Member) ChooseAddresses(network clusterfile.Network, recorded []netip.Prefix) error {
	m.Addresses = nil
	var problems []error
	reached, _ := m.Facts.Link(m.Address)
	link := reached.Link
	for _, services := range network.ServicePrefixes() {
		ofFamily := func(address netip.Addr) bool { return address.Is4() == services.Addr().Is4() }
		chosen, err := m.chooseAddress(ofFamily, link, recorded)
		if err != nil {
			family := "IPv6"
			if services.Addr().Is4() {
				family = "IPv4"
			}
			problems = append(problems, fmt.Errorf("the node's %s address: %w", family, err))
			continue
		}
		m.Addresses, link = append(m.Addresses, chosen.Prefix), chosen.Link
	}
	if len(problems) > 0 {
		m.Addresses = nil
	}
	return errors.Join(problems...)
}

func (m *Member) chooseAddress(ofFamily func(netip.Addr) bool, link string, recorded []netip.Prefix) (facts.Address, error) {
	candidates := slices.DeleteFunc(slices.Clone(m.Facts.Addresses), func(a facts.Address) bool {
		return !ofFamily(a.Prefix.Addr()) || a.Link == "lo" || install.OwnsLink(a.Link)
	})
	var list []string
	for _, candidate := range candidates {
		list = append(list, candidate.Prefix.Addr().String())
	}
	has := "it has " + cmp.Or(strings.Join(list, ", "), "none")
	if i := slices.IndexFunc(m.Host.NodeIPs, ofFamily); i >= 0 {
		if given, found := m.Facts.Link(m.Host.NodeIPs[i]); found {
			return given, nil
		}
		return facts.Address{}, fmt.Errorf("no interface has %s (%s): correct nodeIPs", m.Host.NodeIPs[i], has)
	}
	for _, fits := range []func(facts.Address) bool{
		func(a facts.Address) bool { return slices.Contains(recorded, a.Prefix) },
		func(a facts.Address) bool { return a.Prefix.Addr() == m.Address },
		func(a facts.Address) bool { return a.Link == link },
		func(a facts.Address) bool {
			return slices.ContainsFunc(m.Facts.Routes, func(r facts.Route) bool {
				return r.Prefix.Bits() == 0 && ofFamily(r.Prefix.Addr()) && r.Link == a.Link
			})
		},
		func(facts.Address) bool { return len(candidates) == 1 },
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return candidates[i], nil
		}
	}
	return facts.Address{}, fmt.Errorf("cannot tell which to use (%s): set nodeIPs", has)
}
