package clusterfile

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// addressRange is an entry of ips: a DNS name, or the addresses from first to last.
type addressRange struct {
	name        string
	first, last netip.Addr
	// port is 0 unless the entry names one.
	port uint16
}

// parseRange reads an entry. Only checkedRange looks at the addresses in it.
func parseRange(entry string) (r addressRange, err error) {
	var host string
	if host, r.port, err = splitPort(strings.TrimSpace(entry)); err != nil {
		return r, err
	}
	// Names have dashes too, so only an address starts a range.
	from, to, isRange := strings.Cut(host, "-")
	if r.first, err = parseIP(strings.TrimSpace(from)); err != nil {
		if r.name = strings.ToLower(strings.TrimSuffix(host, ".")); !isDNSName(r.name) {
			return r, fmt.Errorf("%s is not an address, a DNS name, host:port or a range such as 192.0.2.10-192.0.2.12", quote(entry))
		}
		return r, nil
	}
	if r.last = r.first; isRange {
		if r.last, err = parseIP(strings.TrimSpace(to)); err != nil || r.last.Is4() != r.first.Is4() {
			return r, fmt.Errorf("the range %s must have a whole address of the same family at each end", quote(entry))
		}
		if r.last.Less(r.first) {
			return r, fmt.Errorf("the range %s runs backwards; put the lower address first", quote(entry))
		}
	}
	return r, nil
}

func (r addressRange) contains(ip netip.Addr) bool {
	return ip.IsValid() && !ip.Less(r.first) && !r.last.Less(ip)
}

// checkedRange also refuses an entry with too many addresses, or with one that no host can have.
func checkedRange(entry string) (addressRange, error) {
	r, err := parseRange(entry)
	for count, ip := 0, r.first; err == nil && r.contains(ip); count, ip = count+1, ip.Next() {
		if count == maxRangeHosts {
			err = fmt.Errorf("the range %s exceeds the limit of %d hosts", quote(entry), maxRangeHosts)
		} else if ip.IsUnspecified() || ip.IsMulticast() {
			err = fmt.Errorf("%s cannot be the address of a host", ip)
		}
	}
	return r, err
}

// parseAddresses expands an entry of ips into hosts, each in one canonical
// spelling. The port is 0 unless the entry names one.
func parseAddresses(entry string) (hosts []string, port uint16, err error) {
	r, err := checkedRange(entry)
	if err != nil {
		return nil, 0, err
	} else if r.name != "" {
		return []string{r.name}, r.port, nil
	}
	for ip := r.first; r.contains(ip); ip = ip.Next() {
		hosts = append(hosts, ip.String())
	}
	return hosts, r.port, nil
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
