package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// noteLeaving tells the add-ons of the cluster as the run will leave it, so that the next run finds nothing to do.
func (p *planner) noteLeaving() { p.Leaving = slices.Concat(p.Departing(), p.Postponed()) }

// hasHad reports whether an add-on may be at work on the nodes already.
func (p *planner) hasHad(a addon.Addon) bool {
	seen := p.snap.Applications.Named(a.Name)
	return (seen != nil && !seen.Removed) || slices.ContainsFunc([]*records.Record{p.previous, p.snap.Record}, func(record *records.Record) bool {
		return record != nil && slices.ContainsFunc(record.Images, func(each records.Image) bool { return strings.HasPrefix(each.Name, a.Name+":") })
	})
}

// checkAddonPorts also protects what listens on the host: a pod's host port would silently take its traffic.
func checkAddonPorts(p *planner, node *Node) (problems []error) {
	for _, choice := range p.Addons {
		if node.Claimed && p.hasHad(choice.Addon) {
			continue
		}
		for _, port := range choice.Ports {
			at := slices.IndexFunc(node.Facts.Sockets, func(s facts.Socket) bool { return s.Port == port && (!s.UDP || port == install.SpeakerPort) })
			if at < 0 {
				continue
			}
			by := ""
			if program := node.Facts.Sockets[at].Program; program != "" {
				by = " by " + program
			}
			problems = append(problems, fmt.Errorf("port %d is taken%s, and addons.%s needs it: stop what listens there", port, by, choice.Field))
		}
	}
	return problems
}

// checkAddonVersions keeps an image store that is behind from taking the cluster back with it.
func checkAddonVersions(p *planner) (problems problem.List) {
	for _, choice := range p.Addons {
		for _, running := range cmp.Or(p.earlier(), &records.Record{}).Images {
			if !choice.Named && addon.Older(choice.Image, running.Name) {
				problems.Addf("", "the cluster has %s, and the store only the older %s: bring the newer one with `slipway image load`, or go back by setting addons.%s.version",
					running.Name, choice.Image, choice.Field)
			}
		}
	}
	return problems
}

// checkBalancerAddresses has what the nodes know of the addresses. Preflight asks the network about the rest.
func checkBalancerAddresses(p *planner) (problems problem.List) {
	nodes := p.StayingNodes(p.Record)
	known := slices.DeleteFunc(p.Members(), func(n *Node) bool { return n.Facts == nil })
	for _, addresses := range addon.Addresses(p.File, nodes) {
		if owner := ownerOf(addresses, nodes, known); owner != "" {
			problems.Addf("", "addons.loadBalancer: %s would hand out %s: set addresses to unused ones", addresses, owner)
			continue
		}
		// Addresses on a second network are announced by any node, so each must be on it.
		if slices.ContainsFunc(nodes, func(n records.Node) bool { return isOn(addresses, n.Addresses) }) {
			continue
		}
		if at := slices.IndexFunc(known, func(n *Node) bool { return !isOn(addresses, networksOf(n.Facts)) }); at >= 0 {
			problems.Add(known[at].Label(), p.request.Waivable("addresses", fmt.Errorf(
				"addons.loadBalancer: %s is not on the node's networks %v, so no client would find it: choose unused addresses there", addresses, networksOf(known[at].Facts))))
		}
	}
	return problems
}

func isOn(addresses clusterfile.AddressRange, networks []netip.Prefix) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return addon.Within(addresses, network) })
}

func networksOf(known *facts.Facts) (networks []netip.Prefix) {
	for _, address := range known.Addresses {
		if !address.Prefix.IsSingleIP() && address.Prefix.Addr().IsGlobalUnicast() && !install.OwnsLink(address.Link) {
			networks = append(networks, address.Prefix.Masked())
		}
	}
	return networks
}

// ownerOf describes an address of the range that the cluster depends on, if there is one.
func ownerOf(addresses clusterfile.AddressRange, recorded []records.Node, known []*Node) string {
	for _, node := range recorded {
		for _, address := range node.Addresses {
			if addresses.Contains(address.Addr()) {
				return fmt.Sprintf("%s, the address of %s", address.Addr(), node.Name)
			}
		}
	}
	for _, node := range known {
		for _, address := range node.Facts.Addresses {
			// In its mode ipvs, kube-proxy gives every node the Services' addresses.
			if addresses.Contains(address.Prefix.Addr()) && address.Link != "kube-ipvs0" {
				return fmt.Sprintf("%s, an address of %s", address.Prefix.Addr(), node.Name)
			}
		}
		if at := slices.IndexFunc(node.Facts.Gateways, addresses.Contains); at >= 0 {
			return fmt.Sprintf("%s, the gateway of %s", node.Facts.Gateways[at], node.Name)
		}
	}
	return ""
}

// planAddons notes what Preflight must ask the network and the API about.
func (p *planner) planAddons() {
	for _, choice := range p.Addons {
		if seen := p.snap.Applications.Named(choice.Name); seen == nil || seen.Removed {
			p.NewAddons = append(p.NewAddons, choice.Addon)
		}
	}
	for _, record := range []*records.Record{p.previous, p.snap.Record} {
		if applied, _ := record.AppliedOrEmpty(); record != nil {
			p.Announced = append(p.Announced, addon.Addresses(applied, record.Nodes)...)
		}
	}
}
