package subnet

import "net/netip"

// Last returns a subnet's highest address, which in IPv4 is for broadcasts.
func Last(of netip.Prefix) netip.Addr {
	bytes := of.Addr().AsSlice()
	for bit := of.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
