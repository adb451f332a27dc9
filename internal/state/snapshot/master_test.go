package snapshot

import (
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/records"
)

func TestWhoseDataAnAPIServes(t *testing.T) {
	ours, began := &records.Record{UID: "ours"}, time.Unix(1000, 0)
	first, second := kube.Origin{UID: "first", Created: began}, kube.Origin{UID: "second", Created: began.Add(time.Hour)}
	sound, joined := Served{Read: true, Record: ours, Origin: first}, began.Add(time.Minute)
	for name, test := range map[string]struct {
		own, other Served
		joins      int
		want       string
	}{
		"sound":                              {sound, sound, 2, ""},
		"down":                               {Served{}, sound, 2, ""},
		"only the Secret was deleted":        {Served{Read: true, Origin: first}, Served{}, 2, ""},
		"a first install that was cut off":   {Served{Read: true, Bare: true, Origin: first, Joined: joined}, Served{}, 1, ""},
		"empty, on the only node":            {Served{Read: true, Bare: true, Origin: second, Joined: joined}, Served{}, 1, "empty cluster"},
		"empty, after the clock went back":   {Served{Read: true, Bare: true, Origin: first, Joined: joined}, Served{}, 2, "empty cluster"},
		"empty, and configured since":        {Served{Read: true, Record: ours, Origin: second}, sound, 3, "second cluster"},
		"the original beside a second one":   {sound, Served{Read: true, Record: ours, Origin: second}, 3, ""},
		"beside an empty one with old clock": {Served{Read: true, Record: ours, Origin: second}, Served{Read: true, Bare: true, Origin: first}, 3, ""},
		"another cluster's":                  {Served{Read: true, Record: &records.Record{UID: "theirs"}, Origin: first}, Served{}, 1, "another cluster"},
	} {
		if got := string(test.own.ForeignData(ours, []Served{test.own, test.other}, test.joins)); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyANewFirstMasterFounds(t *testing.T) {
	for name, test := range map[string]struct {
		known facts.Facts
		want  bool
	}{
		"a new master":                    {want: true},
		"a master that has begun to join": {known: facts.Facts{Files: map[string]facts.File{JoiningMark: {}}}},
		"a master that has served":        {known: facts.Facts{Contents: map[string][]byte{KubeletConf: []byte("kubelet-client-current.pem")}}},
	} {
		if got := (&Node{Facts: &test.known}).MayFound(); got != test.want {
			t.Errorf("%s may found: %t", name, got)
		}
	}
}
