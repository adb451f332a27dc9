package facts

import (
	"net/netip"
	"strings"
	"testing"
	"time"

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
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{})); diff != "" {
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
route default via 192.0.2.1 dev eth0 proto dhcp
route default via fe80::1 dev eth1 proto ra pref medium
route 198.51.100.9 dev tun0 scope link
route blackhole 203.0.113.0/24
resolved 192.0.2.8 proxy.test
nft 1.1.3
socket tcp LISTEN 0  128 [::]:22 [::]:* users:(("sshd",pid=7,fd=3),("systemd",pid=1,fd=9))
socket tcp LISTEN 0 4096 127.0.0.53%lo:53 0.0.0.0:*
socket udp UNCONN 0    0 0.0.0.0:8472 0.0.0.0:*
inotify-instances 128
inotify-watches 8192
firewall firewalld 1.3.4
disk 4096 100 25 /my disk
drift packet rules
end
`, time.Time{}, time.Time{})
	check(t, err)
	same(t, &Facts{
		Arch: "arm64",
		Addresses: []Address{
			{netip.MustParsePrefix("192.0.2.5/24"), "eth0", 1400}, {netip.MustParsePrefix("198.51.100.1/32"), "tun0", 1420},
		},
		Proxy:    map[string]string{"HTTPS_PROXY": "http://proxy.test:3128/?a=b"},
		Units:    map[string]Unit{"a.service": {Active: true}, "b.service": {Enabled: true}},
		Images:   map[string]string{"example/pause:3": "sha256:aa"},
		Gateways: []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("fe80::1")},
		Resolved: map[string][]netip.Addr{"proxy.test": {netip.MustParseAddr("192.0.2.8")}}, NFTVersion: "1.1.3",
		Routes: []Route{
			{netip.MustParsePrefix("0.0.0.0/0"), "eth0"}, {netip.MustParsePrefix("::/0"), "eth1"}, {netip.MustParsePrefix("198.51.100.9/32"), "tun0"},
		},
		Sockets: []Socket{{false, 22, "sshd"}, {false, 53, ""}, {true, 8472, ""}}, Inotify: Inotify{128, 8192},
		Listening: []uint16{22, 53}, Firewall: Firewalld, FirewallVersion: "1.3.4", Disks: map[string]Disk{"/my disk": {409600, 102400}},
		Drift: []string{"packet rules"},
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
		got, err := parse("cpus 4\nmemory-kib 8388608\n"+lines+"\nend\n", time.Time{}, time.Time{})
		check(t, err)
		if got.Limit != want {
			t.Errorf("%q: got %v, want %v", lines, got.Limit, want)
		}
	}
}

func TestABrokenAnswerIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, output := range []string{"", "hostname secret\n", "content secret! /key\nend\n", "stat secret 1 /a\nend\n"} {
		if _, err := parse(output, time.Time{}, time.Time{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", output, err)
		}
	}
}

func TestASlowAnswerIsNoClockSkew(t *testing.T) {
	for clock, want := range map[string]time.Duration{"900": -100 * time.Second, "1000": 0, "1200": 0, "1400": 100 * time.Second} {
		got, err := parse("time "+clock+"\nend\n", time.Unix(1000, 0), time.Unix(1300, 0))
		check(t, err)
		same(t, want, got.ClockSkew)
	}
}
