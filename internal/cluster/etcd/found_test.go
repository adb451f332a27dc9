package etcd

import (
	"slices"
	"testing"
)

func TestTheLogMustBeInTheDataFolder(t *testing.T) {
	for walDir, want := range map[string]string{
		"": "member/wal", "/data/log/": "log", "/data/member/log": "member/log",
		"/data": "", "/database": "", "/data/../log": "", "log": "",
	} {
		founder := Founder{DataDir: "/data/", WALDir: walDir}
		if got, err := founder.relativeWAL(); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", walDir, got, err)
		}
		if cleared := slices.Contains(founder.Paths(), "/data/"+want); cleared != (walDir != "" && want != "") {
			t.Errorf("%q: a restore would remove %q", walDir, founder.Paths())
		}
	}
}
