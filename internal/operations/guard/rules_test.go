package guard

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/apps/hooks"
	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestWhatTheGuardRefuses(t *testing.T) {
	volume := func(name string) []storage.Volume {
		return []storage.Volume{{Name: name, Claim: "shop/" + name, Bound: true}}
	}
	members := func(now *Present, healthy ...bool) {
		now.Members = nil
		for i, well := range healthy {
			if now.Members = append(now.Members, etcd.Member{ID: uint64(i)}); !well {
				now.Members[i].Err = errors.New("down")
			}
		}
	}
	w := fake.New(t)
	allowed := map[Act]plan.Intent{
		ActRetire: plan.Remove, ActDrain: plan.Remove, ActRemoveEtcdMember: plan.Remove, ActSetDataAside: plan.Rejoin, ActDeleteVolumes: plan.Remove, ActDeleteNode: plan.Remove,
		ActWipe: plan.Remove, ActClear: plan.Restore, ActRollBack: plan.Add, ActReplaceBackup: plan.Keep,
	}
	ofNodes := []Act{ActDeleteNode, ActRetire, ActDrain, ActRemoveEtcdMember, ActSetDataAside, ActDeleteVolumes, ActWipe, ActClear}
	for name, test := range map[string]struct {
		change  func(*Present)
		refused []Act
		text    string
	}{
		"all is well":                  {change: func(*Present) {}},
		"the node is to stay":          {func(now *Present) { now.Intent = plan.Keep }, ofNodes, "the plan is to keep"},
		"the node is not the run's":    {func(now *Present) { now.Intent = plan.Ignore }, ofNodes, "the plan is to ignore"},
		"nobody has agreed":            {func(now *Present) { now.Confirmed = false }, []Act{ActRetire, ActDrain, ActRemoveEtcdMember, ActDeleteNode, ActDeleteVolumes, ActWipe, ActClear}, "nobody has agreed"},
		"a phase has failed":           {func(now *Present) { now.Failed = "Verify on new" }, []Act{ActRetire, ActDrain, ActWipe, ActClear}, "Verify on new has failed"},
		"a successor has not joined":   {func(now *Present) { now.Unjoined = "new" }, []Act{ActRetire}, "until new has joined"},
		"the record is not marked":     {func(now *Present) { now.Marked = false }, []Act{ActWipe, ActClear}, "would not tell a later run"},
		"a hook has not run":           {func(now *Present) { now.Hook = "hand-back" }, []Act{ActWipe}, "until its hook hand-back has run"},
		"a volume has come since":      {func(now *Present) { now.Volumes = append(now.Volumes, volume("new")...) }, []Act{ActDrain}, "shop/new, which was not in the plan"},
		"the member that goes is down": {change: func(now *Present) { members(now, false, true, true) }},
		"one that stays is down":       {func(now *Present) { members(now, true, true, false) }, []Act{ActRemoveEtcdMember}, "needs a majority"},
		"it is the last member":        {func(now *Present) { members(now, true) }, []Act{ActRemoveEtcdMember}, "none is left"},
		"the cluster has worked":       {func(now *Present) { now.Worthless = false }, []Act{ActRollBack}, "may hold data"},
		"the data is lost":             {func(now *Present) { now.Snapshot.Leader.Loss, now.Snapshot.Leader.Votes = "gone", false }, []Act{ActReplaceBackup}, "data is lost"},
		"a restore has not ended":      {func(now *Present) { now.Snapshot.Record.Restoring = true }, []Act{ActReplaceBackup}, "has not ended"},
		"a wiped master, unasked":      {func(now *Present) { now.Intent, now.Confirmed = plan.Replace, false }, []Act{ActRetire, ActDrain, ActSetDataAside, ActDeleteVolumes, ActWipe, ActClear}, "refusing"},
		"an unrecorded Node":           {func(now *Present) { now.Intent = plan.Forget }, []Act{ActSetDataAside, ActWipe, ActClear}, "refusing"},
		"a reset that has failed elsewhere": {
			func(now *Present) { now.Intent, now.Failed, now.Marked = plan.Reset, "Clean on other", false },
			[]Act{ActRetire, ActDrain, ActRemoveEtcdMember, ActSetDataAside, ActDeleteNode, ActDeleteVolumes, ActClear}, "refusing",
		},
		"a Node from before a wipe": {
			func(now *Present) { now.Intent, now.Orphaned = plan.Keep, true }, slices.DeleteFunc(slices.Clone(ofNodes), func(act Act) bool { return act == ActDeleteNode }), "refusing",
		},
		"a reset, unasked": {func(now *Present) { now.Intent, now.Confirmed = plan.Reset, false }, ofNodes, "refusing"},
	} {
		observed := w.Running(fake.TwoNodes, "").Snapshot
		for act, intent := range allowed {
			now := Present{
				Intent: intent, Confirmed: true, Marked: true, Worthless: true, Volumes: volume("db"), Agreed: volume("db"), Snapshot: observed,
				Goes: func(member etcd.Member) bool { return member.ID == 0 },
			}
			members(&now, true, true, true)
			want := ""
			if test.change(&now); slices.Contains(test.refused, act) {
				want = test.text
			}
			fake.WantError(t, name+": "+string(act), Check(act, now), want)
		}
	}
	fake.WantError(t, "an unknown act", Check("explode", Present{}), "no rule")
}

func TestNothingIsDestroyedUntilTheUserHasAgreed(t *testing.T) {
	c := fake.New(t).Running("hosts: ["+fake.Master+", {roles: [node], ips: [192.0.2.3]}]", "")
	made, err := plan.MakeReset(c.Wanted.File, c.Snapshot, c.Request, plan.Resumption{})
	fake.Must(t, err)
	r := c.Adopt(made)
	task, host := r.Task(nil), r.Nodes[1]
	fake.NodeOf(host).Output = "end\n"
	for _, answer := range []error{errors.New("declined"), nil} {
		r.Operator.Confirm = func(context.Context) error { return answer }
		failure := errors.Join(Confirm(t.Context(), task), WipeHost(t.Context(), task, host, nil), RemoveMachines(t.Context(), task, r.Leader))
		if agreed := answer == nil; (failure == nil) != agreed || (len(fake.NodeOf(host).Commands) > 0) != agreed || (len(r.Machines.Removed) > 0) != agreed {
			t.Errorf("after the answer %v: %v, with the commands %q and without %q", answer, failure, fake.NodeOf(host).Commands, r.Machines.Removed)
		}
	}
}

func TestNothingIsRemovedAfterAFailure(t *testing.T) {
	c := fake.New(t).Running(fake.TwoNodes, "")
	c.Edit("hosts: ["+fake.Master+"]", "")
	c.Request.Prune = true
	r := c.Run()
	r.Confirmed.Store(true)
	r.Failed.Store(new("Verify on new"))
	fake.WantError(t, "the drain", Retire(t.Context(), r.Task(nil), r.Nodes[1]), "Verify on new has failed")
	fake.WantError(t, "the container", RemoveMachines(t.Context(), r.Task(nil), r.Nodes[1]), "Verify on new has failed")
	if len(r.Machines.Removed) > 0 {
		t.Errorf("%q is gone", r.Machines.Removed)
	}
}

func TestAContainerOutlivesAResetUntilItsLastHookHasRun(t *testing.T) {
	c := fake.New(t).Running("hosts: ["+fake.Master+"]", fake.Hook("hand-back", "post-reset", ""))
	made, err := plan.MakeReset(c.Wanted.File, c.Snapshot, c.Request, plan.Resumption{})
	fake.Must(t, err)
	r := c.Adopt(made)
	r.Confirmed.Store(true)
	r.Operator.HookRan = func(records.PendingHook) error { return nil }
	task := r.Task(r.Leader)
	fake.WantError(t, "before", RemoveMachines(t.Context(), task, r.Leader), "until its hook hand-back has run")
	fake.Must(t, hooks.Steps(r.Leader, clusterfile.PostReset).Do(t.Context(), task))
	if fake.Must(t, RemoveMachines(t.Context(), task, r.Leader)); len(r.Machines.Removed) != 1 {
		t.Errorf("removed: %q", r.Machines.Removed)
	}
}
