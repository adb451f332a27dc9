package clusterfile

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Port is a port of a container node that is published on the engine's machine.
type Port struct {
	HostIP                  netip.Addr
	HostPort, ContainerPort uint16
	Protocol                string // tcp, udp or sctp
}

// String returns the port as ip:host:container/protocol.
func (p Port) String() string {
	return fmt.Sprintf("%s:%d/%s", netip.AddrPortFrom(p.HostIP, p.HostPort), p.ContainerPort, p.Protocol)
}

func (p *Port) parse(text string) error {
	malformed := fmt.Errorf("%s must be [ip:]host:container[/protocol], such as 8080:80 or [::1]:5353:53/udp", quote(text))
	port := Port{HostIP: loopback(), Protocol: "tcp"}

	numbers, protocol, ok := strings.Cut(text, "/")
	if ok {
		port.Protocol = strings.ToLower(protocol)
		if known := []string{"tcp", "udp", "sctp"}; !slices.Contains(known, port.Protocol) {
			return unknown("protocol", protocol, known)
		}
	}
	outer, inner, ok := cutLast(numbers, ":")
	if !ok {
		return malformed
	}
	var err error
	if strings.Contains(outer, ":") {
		var ip string
		if ip, outer, err = net.SplitHostPort(outer); err != nil {
			return malformed
		}
		if port.HostIP, err = parseIP(ip); err != nil {
			return err
		}
	}
	if port.HostPort, err = parsePortNumber(outer); err != nil {
		return err
	}
	if port.ContainerPort, err = parsePortNumber(inner); err != nil {
		return err
	}
	*p = port
	return nil
}

func parsePortNumber(text string) (uint16, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%s is not a port from 1 to 65535", quote(text))
	}
	return uint16(n), nil
}

func cutLast(s, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[:i], s[i+len(separator):], true
	}
	return s, "", false
}

// publishedPorts finds ports that cannot be bound at the same time.
type publishedPorts map[portSlot]map[netip.Addr]string

type portSlot struct {
	number   uint16
	protocol string
	ipv6     bool
}

// claim notes that the field at path publishes p, or returns the field that has already.
func (published publishedPorts) claim(p Port, path string) (rival string) {
	slot := portSlot{p.HostPort, p.Protocol, p.HostIP.Is6()}
	for ip, owner := range published[slot] {
		clash := ip == p.HostIP || ip.IsUnspecified() || p.HostIP.IsUnspecified()
		if clash && (rival == "" || owner < rival) {
			rival = owner
		}
	}
	if rival == "" {
		if published[slot] == nil {
			published[slot] = map[netip.Addr]string{}
		}
		published[slot][p.HostIP] = path
	}
	return rival
}
