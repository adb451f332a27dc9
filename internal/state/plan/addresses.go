package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// chooseAddresses picks the node's address in each of the cluster's families: the one that the
// Clusterfile gives, else the one that it has in the record, else the one by which it was reached,
// else the only likely one.
func (n *Node) chooseAddresses(network clusterfile.Network, recorded []netip.Prefix) error {
	n.Addresses = nil
	var problems []error
	reached, _ := n.Facts.Link(n.Address)
	link := reached.Link
	for _, services := range network.ServicePrefixes() {
		ofFamily := func(address netip.Addr) bool { return address.Is4() == services.Addr().Is4() }
		chosen, err := n.chooseAddress(ofFamily, link, recorded)
		if err != nil {
			family := "IPv6"
			if services.Addr().Is4() {
				family = "IPv4"
			}
			problems = append(problems, fmt.Errorf("the node's %s address: %w", family, err))
			continue
		}
		n.Addresses, link = append(n.Addresses, chosen.Prefix), chosen.Link
	}
	if len(problems) > 0 {
		n.Addresses = nil
	}
	return errors.Join(problems...)
}

func (n *Node) chooseAddress(ofFamily func(netip.Addr) bool, link string, recorded []netip.Prefix) (facts.Address, error) {
	candidates := slices.DeleteFunc(slices.Clone(n.Facts.Addresses), func(a facts.Address) bool {
		return !ofFamily(a.Prefix.Addr()) || a.Link == "lo" || install.OwnsLink(a.Link) || a.Prefix.Addr() == install.KeptAddress(n.Facts)
	})
	var list []string
	for _, candidate := range candidates {
		list = append(list, candidate.Prefix.Addr().String())
	}
	has := "it has " + cmp.Or(strings.Join(list, ", "), "none")
	if i := slices.IndexFunc(n.Host.NodeIPs, ofFamily); i >= 0 {
		if given, found := n.Facts.Link(n.Host.NodeIPs[i]); found {
			return given, nil
		}
		return facts.Address{}, fmt.Errorf("no interface has %s (%s): correct nodeIPs", n.Host.NodeIPs[i], has)
	}
	for _, fits := range []func(facts.Address) bool{
		func(a facts.Address) bool { return slices.Contains(recorded, a.Prefix) },
		func(a facts.Address) bool { return a.Prefix.Addr() == n.Address },
		func(a facts.Address) bool { return a.Link == link },
		func(a facts.Address) bool {
			return slices.ContainsFunc(n.Facts.Routes, func(r facts.Route) bool {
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
