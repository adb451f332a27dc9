package clusterfile

import (
	"cmp"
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

// publishedPorts says which field has taken each binding. The binding with no
// address stands for the port on any address of the family.
type publishedPorts map[binding]string

type binding struct {
	ip       netip.Addr
	ipv6     bool
	number   uint16
	protocol string
}

// claim notes that the field at path publishes p, or returns a field that is in its way.
func (published publishedPorts) claim(p Port, path string) (rival string) {
	on := func(ip netip.Addr) binding { return binding{ip, p.HostIP.Is6(), p.HostPort, p.Protocol} }
	if p.HostIP.IsUnspecified() {
		rival = published[on(netip.Addr{})]
	} else {
		rival = cmp.Or(published[on(p.HostIP)], published[on(netip.IPv4Unspecified())], published[on(netip.IPv6Unspecified())])
	}
	if rival == "" {
		published[on(p.HostIP)], published[on(netip.Addr{})] = path, path
	}
	return rival
}
