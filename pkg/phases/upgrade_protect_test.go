package phases

import (
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestWhenAFounderGetsItsProtection(t *testing.T) {
	const none, alone, along = "no", "in a turn of its own", "in its turn"
	unprotected := []byte("{spec: {containers: [{command: [etcd]}]}}")
	w := newWorkshop(t)
	var silentMaster *run.Member
	for name, test := range map[string]struct {
		change func(r running, other *run.Member)
		want   string
	}{
		"all is well":         {func(running, *run.Member) {}, alone},
		"a worker is away":    {func(r running, _ *run.Member) { r.state.Members[4].Facts = nil }, alone},
		"it has a turn":       {func(r running, _ *run.Member) { r.state.Leader.Roll = &run.Roll{} }, along},
		"it is protected":     {func(r running, m *run.Member) { r.state.Leader.Facts = m.Facts }, none},
		"a master is away":    {func(_ running, m *run.Member) { m.Facts, m.Err = nil, infradriver.ErrUnreachable }, none},
		"a master is down":    {func(_ running, m *run.Member) { silentMaster = m }, none},
		"a master lost data":  {func(_ running, m *run.Member) { m.Loss = "missing" }, none},
		"a master is joining": {func(_ running, m *run.Member) { delete(m.Facts.Contents, kubeletConf) }, none},
		"a master is leaving": {func(r running, _ *run.Member) { r.state.Members = r.state.Members[:2] }, none},
		"it was cut off": {func(r running, _ *run.Member) {
			silentMaster, r.state.Leader.Roll = r.state.Leader, &run.Roll{Missing: []string{string(staticpod.APIServer)}}
			for _, file := range []string{revision.ProtectingMark, revision.Withdrawn(staticpod.APIServer)} {
				silentMaster.Facts.Files[file] = facts.File{}
			}
		}, alone},
		"its kubelet is ended": {func(r running, _ *run.Member) { r.state.Leader.Facts.Units = nil }, none},
	} {
		r := w.running()
		for _, master := range r.state.Members[:3] {
			master.Facts.Units = map[string]facts.Unit{install.KubeletUnit: {Active: true}}
			master.Facts.Contents[staticpod.Etcd.Manifest()] = revision.Protect(unprotected)
		}
		r.state.Leader.Facts.Contents[staticpod.Etcd.Manifest()] = unprotected
		test.change(r, r.state.Members[1])
		planProtection(r.state, r.previous, func(*run.Member) revision.Revision { return revision.Revision{} }, func(m *run.Member) bool { return m != silentMaster })
		got := none
		if roll := r.state.Leader.Roll; roll != nil && roll.Protects && roll.OnlyProtects {
			got = alone
		} else if roll != nil && roll.Protects {
			got = along
		}
		if got != test.want || r.state.Members[1].Roll != nil {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyANewFirstMasterFounds(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster(twoNodes, "")
	if !mayFound(state, state.Leader) {
		t.Error("a new master may not found")
	}
	state.Leader.Facts.Files[run.JoiningMark] = facts.File{}
	if mayFound(state, state.Leader) {
		t.Error("a master that has begun to join may found")
	}
	if r := w.running(); mayFound(r.state, r.state.Leader) {
		t.Error("a master that has served may found")
	}
}
