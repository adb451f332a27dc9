package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/desired"
)

// outsider is a machine outside the cluster on which a node depends. Its host is a name or an address.
type outsider struct{ role, host string }

// hostOf takes a URL, or a host with or without a port.
func hostOf(place string) string {
	if !strings.Contains(place, "://") {
		place = "//" + place
	}
	parsed, err := url.Parse(place)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func proxiesIn(env map[string]string) (found []outsider) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.EqualFold(name, "HTTP_PROXY") || strings.EqualFold(name, "HTTPS_PROXY") {
			found = append(found, outsider{"proxy", hostOf(env[name])})
		}
	}
	return found
}

// sharedOutsiders are those that the Clusterfile names for every node.
func sharedOutsiders(wanted *desired.Cluster) []outsider {
	found := []outsider{{"API balancer", hostOf(wanted.File.Spec.API.Endpoint)}}
	for _, registry := range wanted.File.Spec.Registries {
		if registry.IP.IsValid() {
			found = append(found, outsider{"registry", registry.IP.String()})
		} else {
			found = append(found, outsider{"registry", hostOf(registry.Host)})
		}
		for _, mirror := range registry.Mirrors {
			found = append(found, outsider{"registry mirror", hostOf(mirror)})
		}
	}
	if external := wanted.File.Spec.ClusterRegistry.External; external != "" {
		found = append(found, outsider{"registry", hostOf(external)})
	}
	if etcd := wanted.Kubeadm.ExternalEtcd(); etcd != nil {
		for _, endpoint := range etcd.Endpoints {
			found = append(found, outsider{"etcd server", hostOf(endpoint)})
		}
	}
	return found
}

// outsideNames are for the nodes to resolve.
func outsideNames(wanted *desired.Cluster) (names []string) {
	all := sharedOutsiders(wanted)
	for _, host := range wanted.File.Hosts() {
		all = append(all, proxiesIn(host.Env)...)
	}
	for _, each := range all {
		if _, err := netip.ParseAddr(each.host); err != nil && each.host != "" {
			names = append(names, each.host)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkOutsiders finds what a new node would lose its way to, because the cluster takes that address for its own.
func checkOutsiders(p *planner, node *Node) (problems []error) {
	if node.Installed() {
		return nil
	}
	known, network := node.Facts, p.File.Spec.Network
	all := slices.Concat(sharedOutsiders(p.Cluster), proxiesIn(known.Proxy), proxiesIn(node.Host.Env))
	for _, server := range install.Nameservers(known) {
		// A host may well be set up to ask cluster DNS.
		if server != clusterDNS(network.ServicePrefixes()[0]) {
			all = append(all, outsider{"DNS server", server.String()})
		}
	}
	for _, gateway := range known.Gateways {
		all = append(all, outsider{"gateway", gateway.String()})
	}
	for i, each := range all {
		if slices.Contains(all[:i], each) {
			continue
		}
		for _, address := range p.addressesOf(each.host, node) {
			what := each.role + " " + each.host
			if each.host != address.String() {
				what += " (" + address.String() + ")"
			}
			check := func(field string, subnets []netip.Prefix) {
				if i := slices.IndexFunc(subnets, func(s netip.Prefix) bool { return s.Contains(address) }); i >= 0 {
					problems = append(problems, fmt.Errorf("the node's %s lies in the cluster's subnet %s, and would be out of reach: change network.%s", what, subnets[i], field))
				}
			}
			check("podSubnet", network.PodPrefixes())
			check("serviceSubnet", network.ServicePrefixes())
		}
	}
	return problems
}

// addressesOf says what a name will stand for on the node, once that has the Clusterfile's aliases.
func (p *planner) addressesOf(host string, node *Node) []netip.Addr {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}
	}
	for _, alias := range p.File.Spec.HostAliases {
		if slices.Contains(alias.Hostnames, host) {
			return []netip.Addr{alias.IP}
		}
	}
	return node.Facts.Resolved[host]
}

// clusterDNS has the tenth address, as kubeadm gives it.
func clusterDNS(services netip.Prefix) netip.Addr {
	address := services.Masked().Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}
