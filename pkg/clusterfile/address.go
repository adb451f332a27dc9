package clusterfile

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// parseAddresses expands an entry of ips into hosts, each in one canonical
// spelling. The port is 0 unless the entry names one.
func parseAddresses(entry string) (hosts []string, port uint16, err error) {
	host, port, err := splitPort(strings.TrimSpace(entry))
	if err != nil {
		return nil, 0, err
	}
	// Names have dashes too, so only an address starts a range.
	from, to, isRange := strings.Cut(host, "-")
	first, err := parseIP(strings.TrimSpace(from))
	if err != nil {
		name := strings.ToLower(strings.TrimSuffix(host, "."))
		if !isDNSName(name) {
			return nil, 0, fmt.Errorf("%s is not an address, a DNS name, host:port or a range such as 192.0.2.10-192.0.2.12", quote(entry))
		}
		return []string{name}, port, nil
	}
	last := first
	if isRange {
		if last, err = parseIP(strings.TrimSpace(to)); err != nil || last.Is4() != first.Is4() {
			return nil, 0, fmt.Errorf("the range %s must have a whole address of the same family at each end", quote(entry))
		}
		if last.Less(first) {
			return nil, 0, fmt.Errorf("the range %s runs backwards; put the lower address first", quote(entry))
		}
	}
	for ip := first; ip.IsValid() && !last.Less(ip); ip = ip.Next() {
		if len(hosts) == maxRangeHosts {
			return nil, 0, fmt.Errorf("the range %s exceeds the limit of %d hosts", quote(entry), maxRangeHosts)
		}
		if ip.IsUnspecified() || ip.IsMulticast() {
			return nil, 0, fmt.Errorf("%s cannot be the address of a host", ip)
		}
		hosts = append(hosts, ip.String())
	}
	return hosts, port, nil
}

// parseHostPort reads one address or DNS name, with an optional port.
func parseHostPort(text string) (host string, port uint16, ok bool) {
	hosts, port, err := parseAddresses(text)
	if err != nil || len(hosts) != 1 {
		return "", 0, false
	}
	return hosts[0], port, true
}

// splitPort takes an optional port off a host, and the brackets off an IPv6 address.
func splitPort(text string) (host string, port uint16, err error) {
	if host, number, err := net.SplitHostPort(text); err == nil && !strings.Contains(number, "/") {
		port, err := parsePortNumber(number)
		return host, port, err
	}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return text[1 : len(text)-1], 0, nil
	}
	return text, 0, nil
}

func parseIP(text string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.Zone() != "" {
		return netip.Addr{}, fmt.Errorf("%s is not an IP address", quote(text))
	}
	return ip.Unmap(), nil
}

// isDNSName refuses a numeric ending, which is a mistyped address rather than a name.
func isDNSName(name string) bool {
	name = strings.ToLower(name)
	if len(content.IsDNS1123Subdomain(name)) > 0 {
		return false
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if !isDNSLabel(label) {
			return false
		}
	}
	return strings.Trim(labels[len(labels)-1], "0123456789-") != ""
}

func isDNSLabel(label string) bool { return len(content.IsDNS1123Label(label)) == 0 }

func isHost(text string) bool {
	_, err := parseIP(text)
	return err == nil || isDNSName(text)
}
