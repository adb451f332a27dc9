package install

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// resolver is how pods, CoreDNS among them, resolve names outside the cluster.
type resolver struct {
	// config is the resolv.conf that kubelet hands to pods.
	config []byte
	// stub is the loopback resolver to which the node relays their questions, if it has no other.
	stub netip.Addr
}

// podResolver leaves out loopback servers: in a pod they are the pod, and CoreDNS would ask itself.
func podResolver(known *facts.Facts, self Peer) resolver {
	node := cmp.Or(self.AddressLike(netip.IPv4Unspecified()).Addr(), self.Address())
	var stub netip.Addr
	var search string
	for _, path := range []string{resolvConf, resolvedConf} {
		var servers string
		for line := range strings.Lines(string(known.Contents[path])) {
			fields := strings.Fields(line)
			if len(fields) < 2 {
				continue
			}
			switch address, _ := netip.ParseAddr(fields[1]); {
			case fields[0] == "search" && fields[1] != ".":
				search = strings.Join(fields, " ") + "\n"
			case fields[0] != "nameserver" || !address.IsValid() || address.IsLinkLocalUnicast() && address.Is6():
			case !address.IsLoopback():
				servers += "nameserver " + address.String() + "\n"
			case address.Is4() && node.Is4() && !stub.IsValid():
				stub = address
			}
		}
		if servers != "" {
			return resolver{config: []byte(servers + search)}
		}
	}
	// With no resolver at all, this still gives CoreDNS the one upstream that it needs to start.
	return resolver{config: []byte("nameserver " + node.String() + "\n" + search), stub: stub}
}

// Nameservers lists the DNS servers that the host asks, by itself or through systemd-resolved.
func Nameservers(known *facts.Facts) (servers []netip.Addr) {
	for line := range strings.Lines(string(known.Contents[resolvConf]) + "\n" + string(known.Contents[resolvedConf])) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
			if address, err := netip.ParseAddr(fields[1]); err == nil {
				servers = append(servers, address)
			}
		}
	}
	return servers
}
