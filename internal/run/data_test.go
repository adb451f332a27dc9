package run

import (
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func wantText(t *testing.T, name, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestWhoseDataAnAPIServes(t *testing.T) {
	ours, began := &records.Record{UID: "ours"}, time.Unix(1000, 0)
	first, second := kube.Origin{UID: "first", Created: began}, kube.Origin{UID: "second", Created: began.Add(time.Hour)}
	sound, joined := served{ready: true, record: ours, origin: first}, began.Add(time.Minute)
	for name, test := range map[string]struct {
		own, other served
		joins      int
		want       string
	}{
		"sound":                              {sound, sound, 2, ""},
		"down":                               {served{}, sound, 2, ""},
		"only the Secret was deleted":        {served{ready: true, origin: first}, served{}, 2, ""},
		"a first install that was cut off":   {served{ready: true, bare: true, origin: first, joined: joined}, served{}, 1, ""},
		"empty, on the only node":            {served{ready: true, bare: true, origin: second, joined: joined}, served{}, 1, "empty cluster"},
		"empty, after the clock went back":   {served{ready: true, bare: true, origin: first, joined: joined}, served{}, 2, "empty cluster"},
		"empty, and configured since":        {served{ready: true, record: ours, origin: second}, sound, 3, "second cluster"},
		"the original beside a second one":   {sound, served{ready: true, record: ours, origin: second}, 3, ""},
		"beside an empty one with old clock": {served{ready: true, record: ours, origin: second}, served{ready: true, bare: true, origin: first}, 3, ""},
		"another cluster's":                  {served{ready: true, record: &records.Record{UID: "theirs"}, origin: first}, served{}, 1, "another cluster"},
	} {
		wantText(t, name, string(test.own.foreignData(ours, []served{test.own, test.other}, test.joins)), test.want)
	}
}

// joinedMaster has a CA and a record, and no API that answers.
func joinedMaster(name string, ca map[string][]byte, record []byte) *Member {
	member := master(name, maps.Clone(ca))
	member.Facts.Contents[KubeletConf], member.Facts.Contents[install.RecordPath] = []byte("kubelet-client-current.pem"), record
	member.Facts.Files = map[string]facts.File{install.KubeletConfig: {}}
	return member
}

func TestWhatALossOfDataLeavesToDo(t *testing.T) {
	ca := caFiles(t, "")
	for masters, want := range map[string]string{
		"serving":              "",
		"down":                 "",
		"lost":                 "data is lost (0: gone): bring it back from a backup with `slipway restore`",
		"lost lost lost":       "data is lost (0, 1, 2: gone)",
		"lost serving serving": "",
		"lost down down":       "",
		"lost away away":       "bring back 1 and 2, or else",
		"lost down":            "save the copy on 1 with `slipway backup`",
		"down lost lost":       "lost on 2 of 3 masters",
		"lost serving":         "",
	} {
		state, record, kinds := demo(), &records.Record{UID: "uid"}, strings.Fields(masters)
		for i := range kinds {
			state.Members = append(state.Members, joinedMaster(strconv.Itoa(i), ca, record.Encode()))
			record.Nodes = append(record.Nodes, records.Node{Roles: []clusterfile.Role{clusterfile.RoleMaster}})
		}
		_, err := state.Discover(t.Context())
		check(t, err)
		for i, member := range state.Members {
			switch member.votes = kinds[i] == "serving"; kinds[i] {
			case "lost":
				member.Loss = "gone"
			case "away":
				member.Facts, member.Client, member.State = nil, nil, infradriver.Running
			}
		}
		state.chooseLeader()
		wantText(t, masters, textOf(state.CheckData(record)), want)
		state.Close()
	}
}

func TestOneSoundCopyOfTheRecordAndTheCAIsEnough(t *testing.T) {
	ca, sound := caFiles(t, ""), records.Record{UID: "uid", Generation: 2}.Encode()
	state := demo(joinedMaster("cut", ca, sound[:40]))
	defer state.Close()
	record, err := state.Discover(t.Context())
	check(t, err)
	wantText(t, "the only copy", textOf(state.CheckData(record)), "no sound copy of the cluster's record")

	state.Members = append([]*Member{joinedMaster("keyless", caFiles(t, "pki/ca.key"), sound)}, append(state.Members, joinedMaster("whole", ca, sound))...)
	record, err = state.Discover(t.Context())
	check(t, err)
	check(t, state.CheckData(record))
	if record.Generation != 2 || state.Leader.Name() == "keyless" || state.Members[0].CAErr == nil || state.Members[1].RecordErr == nil {
		t.Errorf("got %+v, led by %s", record, state.Leader.Name())
	}
}
