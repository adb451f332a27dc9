package controlplane

import (
	"testing"

	"github.com/slipway/slipway/internal/cluster/etcd"
)

func TestOnlyAMemberThatHasRunCountsAsVoting(t *testing.T) {
	for state, test := range map[string]struct {
		member etcd.Member
		want   bool
	}{
		"announced as a learner": {etcd.Member{Learner: true}, false},
		"announced with a vote":  {etcd.Member{}, false},
		"learning":               {etcd.Member{Name: "b", Learner: true}, false},
		"promoted":               {etcd.Member{Name: "b"}, true},
	} {
		if got := votes([]etcd.Member{{Name: "a"}, test.member}, "b"); got != test.want {
			t.Errorf("%s: got %v", state, got)
		}
	}
}
