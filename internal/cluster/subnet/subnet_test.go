package subnet

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, test := range []struct {
		whole string
		bits  int
		want  string
	}{
		{"10.0.0.0/23", 24, "[10.0.0.0/24 10.0.1.0/24]"},
		{"10.0.0.0/24", 24, "[10.0.0.0/24]"},
		{"10.0.0.0/25", 24, "[]"},
		{"10.0.0.0/24", 33, "[]"},
		{"255.255.254.0/23", 24, "[255.255.254.0/24 255.255.255.0/24]"},
		{"fd00::/63", 64, "[fd00::/64 fd00:0:0:1::/64]"},
	} {
		if got := fmt.Sprint(slices.Collect(Split(netip.MustParsePrefix(test.whole), test.bits))); got != test.want {
			t.Errorf("Split(%s, %d) = %s, want %s", test.whole, test.bits, got, test.want)
		}
	}
}

func TestFreePrivateNeverOverlaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var used []netip.Prefix
		for range random.IntN(12) {
			address := netip.AddrFrom4([4]byte{172, byte(28 + random.IntN(4)), byte(random.IntN(4)), 0})
			used = append(used, netip.PrefixFrom(address, 12+random.IntN(21)).Masked())
		}
		free, ok := FreePrivate(used)
		if !ok || !free.Addr().IsPrivate() || slices.ContainsFunc(used, free.Overlaps) {
			t.Fatalf("FreePrivate(%v) = %v, %v", used, free, ok)
		}
	}
}

func TestFreePrivateWithEverythingRouted(t *testing.T) {
	if free, ok := FreePrivate([]netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}); ok {
		t.Errorf("found %s", free)
	}
}

func TestParseRoutesLeavesOutDefaultRoutes(t *testing.T) {
	table := "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\n" +
		"eth0\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\t0\n" +
		"tun0\t00000080\t00000000\t0001\t0\t0\t0\t00000080\t0\n" +
		"tun0\t00001EAC\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\n"
	if got := fmt.Sprint(parseRoutes(table)); got != "[172.30.0.0/16]" {
		t.Errorf("got %s", got)
	}
}
