package facts

import (
	"slices"
	"testing"
	"time"
)

// A login's banner is part of a node's answer, so any text may arrive.
func FuzzParse(f *testing.F) {
	f.Add("Welcome\nmachine x86_64\ncpus 2\nmemory-kib 4096\ncpu-limit 50000 100000\nmemory-limit max\ncapabilities 1ff\ntime 5\nend\n")
	f.Add("address 192.0.2.5/24 1400 eth0\nroute default via fe80::1 dev eth0 pref medium\nsocket tcp LISTEN 0 1 [::]:22 *:* \"sshd\"\ndisk 4096 9 3 /\nproxy a='b'\nend")
	f.Add("stat 644 1 /a\nchecksum 00  /a\ncontent YQ== /a\nunit Id=a\nunit ActiveState=active\nunit \nimage a b c io.cri-containerd.pinned=pinned\nend")
	f.Fuzz(func(t *testing.T, output string) {
		got, err := parse(output, time.Unix(0, 0), time.Unix(1, 0))
		if err != nil {
			return
		}
		if slices.ContainsFunc(got.Addresses, func(a Address) bool { return !a.Prefix.IsValid() }) ||
			slices.ContainsFunc(got.Routes, func(r Route) bool { return !r.Prefix.IsValid() || r.Link == "" }) {
			t.Errorf("got %v and %v", got.Addresses, got.Routes)
		}
		if limit, all := got.Limit, got.Capacity; limit.MemoryBytes > 0 && limit.MemoryBytes >= all.MemoryBytes || limit.MilliCPUs > 0 && limit.MilliCPUs >= all.MilliCPUs {
			t.Errorf("%+v is no limit on %+v", limit, all)
		}
	})
}
