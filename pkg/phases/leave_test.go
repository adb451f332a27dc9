package phases

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// leaving returns a run on installed hosts that removes the one at index.
func leaving(t *testing.T, spec, documents string, index int) (*run.Cluster, *run.Member) {
	w := newWorkshop(t)
	state := w.cluster(spec, documents)
	var err error
	state.Record, err = nextRecord(state, nil, w.base)
	must(t, err)
	for _, member := range state.Members {
		member.Facts.Contents[install.ConfigDir+"/inventory.json"] = fmt.Appendf(nil, `{"format": 1, "cluster": "demo", "uid": %q, "node": %q}`, state.Record.UID, member.Name())
	}
	leaver := state.Members[index]
	state.Leaving, state.Members = []*run.Member{leaver}, append(state.Members[:index:index], state.Members[index+1:]...)
	return state, leaver
}

type warnings struct {
	silent
	heard *strings.Builder
}

func (w warnings) Warn(message string) { w.heard.WriteString(message) }

type forgetfulDriver struct{ infradriver.Driver }

func (forgetfulDriver) Remove(context.Context, []*infradriver.Machine) error { return nil }

func TestAMasterThatGoesUncleanedIsSaidToHoldTheKey(t *testing.T) {
	for name, test := range map[string]struct {
		index              int
		lose               func(*run.Member)
		uncleaned, withKey bool
	}{
		"a dead master":                       {1, func(m *run.Member) { m.Facts = nil }, true, true},
		"a dead worker":                       {2, func(m *run.Member) { m.Facts = nil }, true, false},
		"a master whose inventory is damaged": {1, func(m *run.Member) { m.Facts.Contents[install.ConfigDir+"/inventory.json"] = []byte("{") }, true, true},
		"a master that was reinstalled":       {1, func(m *run.Member) { clear(m.Facts.Contents) }, false, false},
	} {
		state, leaver := leaving(t, "hosts: [{roles: [master], ips: [192.0.2.2, 192.0.2.3]}, {roles: [node], ips: [192.0.2.4]}]", "", test.index)
		state.Driver = forgetfulDriver{}
		test.lose(leaver)
		var heard strings.Builder
		must(t, wipe(t.Context(), run.NewTask(state, nil, warnings{heard: &heard}, false), leaver))
		if got := heard.String(); strings.Contains(got, "keeps what was installed") != test.uncleaned || strings.Contains(got, "CA's key") != test.withKey {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestNothingIsRemovedAfterAFailure(t *testing.T) {
	state, _ := leaving(t, twoNodes, "", 1)
	state.Failed.Store(new("Verify on new"))
	wantError(t, "a failed run", requireSuccessors(t.Context(), state), "Verify on new has failed")
}

func TestACleanHostGetsOnlyTheHooksThatArePendingOnIt(t *testing.T) {
	const hook = "---\napiVersion: slipway/v1\nkind: Plugin\nmetadata: {name: hand-back}\nspec: {action: [pre-clean-host, post-clean-host], data: 'true'}\n"
	for name, test := range map[string]struct {
		cleaned, pending bool
		want             int
	}{
		"installed":                       {false, false, 2},
		"cleaned, and the hook failed":    {true, true, 1},
		"cleaned, and the hook succeeded": {true, false, 0},
	} {
		state, leaver := leaving(t, twoNodes, hook, 1)
		if state.Record.Nodes[1].Leaving = test.cleaned; test.cleaned {
			clear(leaver.Facts.Contents)
		}
		if test.pending {
			state.Record.Owed = []records.PendingHook{{Action: clusterfile.PostCleanHost, Hook: "hand-back", Node: leaver.Name()}}
		}
		if planLeavingHooks(state, state.Record); len(leaver.Hooks) != test.want {
			t.Errorf("%s: got %+v", name, leaver.Hooks)
		}
		if kept := stillOwed(state, state.Record.Owed); len(kept) != len(state.Record.Owed) || (test.pending && kept[0].Node != leaver.Name()) {
			t.Errorf("%s: the record would have %+v", name, kept)
		}
	}
}
