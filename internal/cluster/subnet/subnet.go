// Package subnet finds address ranges that collide with nothing.
package subnet

import (
	"crypto/rand"
	"iter"
	"math/big"
	"net/netip"
	"slices"
)

// Split yields the subnets of whole that have the given prefix length, lowest first.
func Split(whole netip.Prefix, bits int) iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		size := whole.Addr().BitLen()
		if bits < whole.Bits() || bits > size {
			return
		}
		step := new(big.Int).Lsh(big.NewInt(1), uint(size-bits))
		next := new(big.Int).SetBytes(whole.Masked().Addr().AsSlice())
		for ; next.BitLen() <= size; next.Add(next, step) {
			address, _ := netip.AddrFromSlice(next.FillBytes(make([]byte, size/8)))
			if !whole.Contains(address) || !yield(netip.PrefixFrom(address, bits)) {
				return
			}
		}
	}
}

// Free returns the lowest subnet of whole with the given prefix length that overlaps none in used.
func Free(whole netip.Prefix, bits int, used []netip.Prefix) (netip.Prefix, bool) {
	for candidate := range Split(whole, bits) {
		if !slices.ContainsFunc(used, candidate.Overlaps) {
			return candidate, true
		}
	}
	return netip.Prefix{}, false
}

// FreePrivate returns a private /24 that overlaps none in used. It starts where neither Docker's
// own pools nor home and office networks usually do.
func FreePrivate(used []netip.Prefix) (netip.Prefix, bool) {
	for _, pool := range []string{"172.30.0.0/15", "10.213.0.0/16", "192.168.208.0/20", "172.16.0.0/12", "10.0.0.0/8"} {
		if free, ok := Free(netip.MustParsePrefix(pool), 24, used); ok {
			return free, true
		}
	}
	return netip.Prefix{}, false
}

// UniqueLocal returns an IPv6 /64 whose random prefix makes a collision unlikely, as RFC 4193 asks.
func UniqueLocal() netip.Prefix {
	bytes := [16]byte{0xfd}
	_, _ = rand.Read(bytes[1:6]) // documented never to fail
	return netip.PrefixFrom(netip.AddrFrom16(bytes), 64)
}
