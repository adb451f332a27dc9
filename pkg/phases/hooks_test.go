package phases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

func plugin(name, action, scope string) string {
	return fmt.Sprintf("---\napiVersion: slipway/v1\nkind: Plugin\nmetadata: {name: %s}\nspec: {action: [%s], scope: [%s], data: 'true'}\n", name, action, scope)
}

func TestHooksAreDueOnceAndOwedUntilRun(t *testing.T) {
	w := newWorkshop(t)
	hooks := plugin("all", "pre-install, post-install, pre-scaleup, post-scaleup, pre-init-host, post-init-host, pre-guest", "") + plugin("workers", "post-install", "node")
	const threeNodes = "hosts: [" + masterGroup + ", {roles: [node], container: {count: 2}}]"
	plan := func(spec, documents string, previous *records.Record, installed, started int) (*records.Record, string) {
		state := w.cluster(spec, documents)
		for _, member := range state.Members[:installed] {
			member.Facts.Contents[install.ConfigDir+"/inventory.json"] = []byte(`{"format": 1, "cluster": "demo", "uid": "u"}`)
		}
		for _, member := range state.Members[:started] {
			member.Facts.Files[install.KubeletConfig] = facts.File{}
		}
		var err error
		state.Record, err = nextRecord(state, previous, w.base)
		must(t, err)
		planHooks(state, previous)
		return state.Record, describeHooks(state.Members)
	}
	want := func(when, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", when, got, want)
		}
	}

	record, got := plan(twoNodes, hooks, nil, 0, 0)
	want("a first run", got, "pre-install pre-init-host post-init-host post-install | pre-init-host post-init-host post-install")
	_, got = plan(twoNodes, hooks, record, 1, 0)
	want("after a kill in Bootstrap", got, "post-init-host post-install | pre-init-host post-init-host post-install")
	_, got = plan(twoNodes, hooks, record, 2, 2)
	want("after a kill in Verify", got, "post-init-host post-install | post-init-host post-install")
	if without, _ := plan(twoNodes, "", record, 2, 2); len(without.Owed) > 0 {
		t.Errorf("hooks that have left the file are owed: %v", without.Owed)
	}
	_, got = plan(twoNodes, plugin("workers", "post-install", "master"), record, 2, 2)
	want("after a scope is corrected", got, "post-install | ")

	record.Owed = nil
	_, got = plan(twoNodes, hooks, record, 2, 2)
	want("when all is done", got, " | ")
	record, got = plan(threeNodes, hooks, record, 2, 2)
	want("with a new worker", got, "pre-scaleup post-scaleup |  | pre-init-host post-init-host")
	_, got = plan(threeNodes, hooks, record, 3, 3)
	want("after a kill while it joins", got, "post-scaleup |  | post-init-host")
}

func describeHooks(members []*run.Member) string {
	var nodes []string
	for _, member := range members {
		var actions []string
		for _, hook := range member.Hooks {
			actions = append(actions, string(hook.Action))
		}
		nodes = append(nodes, strings.Join(actions, " "))
	}
	return strings.Join(nodes, " | ")
}

func TestResetRefusesToPassOverTheHooksOfAStoppedContainer(t *testing.T) {
	for action, want := range map[string]string{"pre-reset": "--skip-hooks", "pre-clean-host": "--skip-hooks", "pre-install": ""} {
		state := newWorkshop(t).cluster(twoNodes, plugin("backup", action, ""))
		for _, member := range state.Members {
			member.Disposable, member.State, member.Facts = true, infradriver.Stopped, nil
		}
		wantError(t, action, planResetHooks(run.NewTask(state, nil, silent{}, false)), want)
	}
}
