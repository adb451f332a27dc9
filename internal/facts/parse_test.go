package facts

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Prefix{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestParse(t *testing.T) {
	got, err := parse(`Welcome to this machine!
machine aarch64
capabilities 000001fffeffffff
address 192.0.2.5/24 1400 eth0
address 198.51.100.1 1420 tun0
proxy https_proxy=http://proxy.test:3128/?a=b
proxy HTTPS_PROXY=
unit ActiveState=active
unit Id=a.service
unit UnitFileState=disabled
unit 
unit Id=absent.service
unit ActiveState=inactive
unit 
unit Id=b.service
unit ActiveState=activating
unit UnitFileState=enabled
image REF TYPE DIGEST SIZE PLATFORMS LABELS
image example/pause:3 application/json sha256:aa 1 KiB linux/arm64 io.cri-containerd.pinned=pinned
image example/half:1 application/json sha256:bb 1 KiB linux/arm64 -
drift packet rules
end
`)
	check(t, err)
	same(t, &Facts{
		Arch: "arm64",
		Addresses: []Address{
			{netip.MustParsePrefix("192.0.2.5/24"), "eth0", 1400}, {netip.MustParsePrefix("198.51.100.1/32"), "tun0", 1420},
		},
		Proxy:  map[string]string{"HTTPS_PROXY": "http://proxy.test:3128/?a=b"},
		Units:  map[string]Unit{"a.service": {Active: true}, "b.service": {Enabled: true}},
		Images: map[string]string{"example/pause:3": "sha256:aa"},
		Drift:  []string{"packet rules"},
	}, got)
}

func TestOnlyALimitBelowCapacityCounts(t *testing.T) {
	for lines, want := range map[string]Resources{
		"cpu-limit max 100000\nmemory-limit max":                 {},
		"cpu-limit -1 100000 \nmemory-limit 9223372036854771712": {},
		"cpu-limit \nmemory-limit ":                              {},
		"cpu-limit 400000 100000\nmemory-limit 8589934592":       {},
		"cpu-limit 150000 100000 \nmemory-limit 2147483648":      {1500, 2 << 30},
	} {
		got, err := parse("cpus 4\nmemory-kib 8388608\n" + lines + "\nend\n")
		check(t, err)
		if got.Limit != want {
			t.Errorf("%q: got %v, want %v", lines, got.Limit, want)
		}
	}
}

func TestABrokenAnswerIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, output := range []string{"", "hostname secret\n", "content secret! /key\nend\n", "stat secret 1 /a\nend\n"} {
		if _, err := parse(output); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", output, err)
		}
	}
}
