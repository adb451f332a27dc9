package subnet

import (
	"encoding/binary"
	"math/bits"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// Local lists the subnets that this machine is on and, on Linux, those that it has routes to,
// such as a VPN's. What cannot be read is left out.
func Local() []netip.Prefix {
	table, _ := os.ReadFile("/proc/net/route")
	local := parseRoutes(string(table))
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			local = append(local, prefix.Masked())
		}
	}
	return local
}

func parseRoutes(table string) []netip.Prefix {
	const destinationColumn, maskColumn = 1, 7
	var routes []netip.Prefix
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) <= maskColumn {
			continue
		}
		destination, err := strconv.ParseUint(columns[destinationColumn], 16, 32)
		mask, _ := strconv.ParseUint(columns[maskColumn], 16, 32)
		// Shorter prefixes are the default route, or the halves by which a VPN overrides it.
		if length := bits.OnesCount64(mask); err == nil && length >= 8 {
			var address [4]byte
			binary.NativeEndian.PutUint32(address[:], uint32(destination))
			routes = append(routes, netip.PrefixFrom(netip.AddrFrom4(address), length))
		}
	}
	return routes
}
