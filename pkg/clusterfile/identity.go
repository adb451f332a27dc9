package clusterfile

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// machineNames checks the names of a group of count hosts; 0 stands for an unknown count.
func (s *census) machineNames(names []string, count int, path string) {
	for i, name := range names {
		path := item(path, i)
		if !isDNSName(name) || len(name) > maxNodeName {
			s.add(path, "the node name %s must be at most %d letters, digits, dashes and dots, and not an address", quote(name), maxNodeName)
		} else if first := claim(s.names, strings.ToLower(name), path); first != "" {
			s.add(path, "the node name %s is used twice, ignoring case%s", name, s.seeAlso(first))
		}
	}
	if len(names) > 0 && count > 0 && len(names) != count {
		s.add(path, "needs one name for each address under ips: %d, not %d", count, len(names))
	}
}

// machineNodeIPs checks the nodeIPs of a group of count hosts; 0 stands for an unknown count.
func (s *census) machineNodeIPs(entries []string, count int, path string) {
	listed := 0
	for i, entry := range entries {
		if listed > MaxHosts {
			count = 0
			s.add(path, "exceeds the limit of %d hosts", MaxHosts)
			break
		}
		nodes, err := parseNodeIPs(entry, false)
		if err != nil {
			s.add(item(path, i), "%v", err)
			count = 0
		}
		listed += len(nodes)
		for _, ip := range slices.Concat(nodes...) {
			s.nodeIP(ip, item(path, i))
		}
	}
	if len(entries) > 0 && count > 0 && listed != count {
		s.add(path, `needs one entry for each address under ips: %d, not %d; write a pair in quotes, as "IPv4,IPv6"`, count, listed)
	}
}

func (s *census) nodeIP(ip netip.Addr, path string) {
	if !ip.IsGlobalUnicast() {
		s.add(path, "%s is not an address that other nodes can reach", ip)
	}
	if network := s.spec.Network; network.lacksFamily(ip) {
		s.add(path, "%s is not of the IP family of %s (%s); remove it, or add subnets of its family", ip, podSubnetPath, network.PodSubnet)
	}
	if first := claim(s.nodeIPs, ip.String(), path); first != "" {
		s.add(path, "the node address %s is used twice%s", ip, s.seeAlso(first))
	}
	s.refuseReserved(ip, path)
}

// parseNodeIPs expands an entry of nodeIPs into the addresses of each of its nodes.
func parseNodeIPs(entry string, ipv6First bool) ([][]netip.Addr, error) {
	first, second, isPair := strings.Cut(entry, ",")
	primary, err := parseIPRange(first)
	if err != nil {
		return nil, err
	}
	nodes := make([][]netip.Addr, len(primary))
	for i, ip := range primary {
		nodes[i] = []netip.Addr{ip}
	}
	if !isPair {
		return nodes, nil
	}
	secondary, err := parseIPRange(second)
	if err != nil {
		return nil, err
	}
	if primary[0].Is4() == secondary[0].Is4() || len(primary) != len(secondary) {
		return nil, fmt.Errorf("the pair %s must be an IPv4 and an IPv6 address, or two such ranges of one length", quote(entry))
	}
	for i, ip := range secondary {
		nodes[i] = append(nodes[i], ip)
		if ip.Is6() == ipv6First {
			slices.Reverse(nodes[i])
		}
	}
	return nodes, nil
}

func parseIPRange(text string) ([]netip.Addr, error) {
	first, _, _ := strings.Cut(text, "-")
	if _, err := parseIP(strings.TrimSpace(first)); err != nil {
		return nil, fmt.Errorf("%s is not an IP address or a range of them", quote(text))
	}
	hosts, port, err := parseAddresses(text)
	if err != nil {
		return nil, err
	}
	if port != 0 {
		return nil, fmt.Errorf("%s must not have a port", quote(text))
	}
	ips := make([]netip.Addr, len(hosts))
	for i, host := range hosts {
		if ips[i], err = parseIP(host); err != nil {
			return nil, err
		}
	}
	return ips, nil
}
