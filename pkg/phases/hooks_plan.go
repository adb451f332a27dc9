package phases

import (
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// planHooks gives each member the hooks that this run brings on. A pre- hook is due until its step
// has begun. A post- hook is owed in the record from then until it has run, so that no failure loses it.
func planHooks(state *run.Cluster, previous *records.Record) {
	installed := func(m *run.Member) bool { return m.Installed(state.File.Metadata.Name) }
	founding := previous == nil || !state.Leader.Started()
	growing := !founding && slices.ContainsFunc(state.Members, func(m *run.Member) bool {
		_, known := previous.Node(m.Name())
		return !known
	})
	upgrading := state.Record.Rollout.IsNewUpgrade()
	var due, owed []records.PendingHook
	if !founding {
		owed = stillOwed(state, previous.Owed)
	}
	for _, event := range []struct {
		action clusterfile.Action
		list   *[]records.PendingHook
		begins bool
		on     func(*run.Member) bool
	}{
		{clusterfile.PreInstall, &due, founding && !slices.ContainsFunc(state.Members, installed), nil},
		{clusterfile.PreUpgrade, &due, upgrading, nil},
		{clusterfile.PreScaleUp, &due, growing, nil},
		{clusterfile.PreInitHost, &due, true, func(m *run.Member) bool { return m.Err == nil && !installed(m) }},
		{clusterfile.PostInitHost, &owed, true, func(m *run.Member) bool { return m.Err == nil && !m.Started() }},
		{clusterfile.PreGuest, &due, len(applicationsDue(state)) > 0, nil},
		{clusterfile.PostInstall, &owed, founding, nil},
		{clusterfile.PostUpgrade, &owed, upgrading, nil},
		{clusterfile.PostScaleUp, &owed, growing, nil},
	} {
		for _, hook := range hooksOf(state, event.action, event.on) {
			if event.begins && !slices.Contains(*event.list, hook) {
				*event.list = append(*event.list, hook)
			}
		}
	}
	state.Record.Owed = owed
	assignHooks(state, due, owed)
}

// stillOwed holds an earlier run's hooks against the Clusterfile, in which one that failed may have
// been taken out or given another scope.
func stillOwed(state *run.Cluster, earlier []records.PendingHook) []records.PendingHook {
	var owed []records.PendingHook
	for _, hook := range earlier {
		if hook.Action == clusterfile.PostCleanHost {
			// It goes with its node.
			if node, _ := state.Record.Node(hook.Node); node.Leaving {
				owed = append(owed, hook)
			}
			continue
		}
		var concerned func(*run.Member) bool
		if hook.Action == clusterfile.PostInitHost {
			concerned = func(m *run.Member) bool { return m.Name() == hook.Node }
		}
		now := slices.DeleteFunc(hooksOf(state, hook.Action, concerned), func(h records.PendingHook) bool { return h.Hook != hook.Hook })
		if slices.Contains(now, hook) {
			now = []records.PendingHook{hook}
		}
		for _, each := range now {
			if !slices.Contains(owed, each) {
				owed = append(owed, each)
			}
		}
	}
	return owed
}

// hooksOf lists an action's hooks by node. concerned is nil for an action of the whole cluster.
func hooksOf(state *run.Cluster, action clusterfile.Action, concerned func(*run.Member) bool) []records.PendingHook {
	var hooks []records.PendingHook
	for _, plugin := range state.File.Plugins {
		if !slices.Contains(plugin.Spec.Action, action) {
			continue
		}
		hook := records.PendingHook{Action: action, Hook: plugin.Metadata.Name}
		if concerned == nil && len(plugin.Spec.Scope) == 0 {
			hooks = append(hooks, hook)
			continue
		}
		for _, member := range state.Members {
			if hook.Node = member.Name(); (concerned == nil || concerned(member)) && plugin.Spec.Scope.Includes(member.Host, member.Name()) {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

func assignHooks(state *run.Cluster, due, owed []records.PendingHook) {
	for _, member := range state.Members {
		member.Hooks = nil
		for _, plugin := range state.File.Plugins {
			for _, hook := range slices.Concat(due, owed) {
				if hook.Hook == plugin.Metadata.Name && (hook.Node == member.Name() || (hook.Node == "" && member == state.Leader)) {
					member.Hooks = append(member.Hooks, run.Hook{PendingHook: hook, Program: plugin.Spec.Data, Owed: slices.Contains(owed, hook)})
				}
			}
		}
	}
}
