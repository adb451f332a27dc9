package phases

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// planHooks gives each member the hooks that this run brings on. A pre- hook is due until its step
// has begun. A post- hook is owed in the record from then until it has run, so that no failure loses it.
func planHooks(state *run.Cluster, previous *cluster.Record) {
	installed := func(m *run.Member) bool { return m.Installed(state.File.Metadata.Name) }
	founding := previous == nil || !state.Leader.Started()
	growing := !founding && slices.ContainsFunc(state.Members, func(m *run.Member) bool {
		_, known := previous.Node(m.Name())
		return !known
	})
	var due, owed []cluster.OwedHook
	if !founding {
		owed = slices.Clone(previous.Owed)
	}
	for _, event := range []struct {
		action clusterfile.Action
		list   *[]cluster.OwedHook
		begins bool
		on     func(*run.Member) bool
	}{
		{clusterfile.PreInstall, &due, founding && !slices.ContainsFunc(state.Members, installed), nil},
		{clusterfile.PreScaleUp, &due, growing, nil},
		{clusterfile.PreInitHost, &due, true, func(m *run.Member) bool { return !installed(m) }},
		{clusterfile.PostInitHost, &owed, true, func(m *run.Member) bool { return !m.Started() }},
		{clusterfile.PreGuest, &due, len(applicationsDue(state)) > 0, nil},
		{clusterfile.PostInstall, &owed, founding, nil},
		{clusterfile.PostScaleUp, &owed, growing, nil},
	} {
		for _, hook := range hooksOf(state, event.action, event.on) {
			if event.begins && !slices.Contains(*event.list, hook) {
				*event.list = append(*event.list, hook)
			}
		}
	}
	state.Record.Owed = slices.DeleteFunc(owed, func(hook cluster.OwedHook) bool {
		_, known := state.Record.Node(hook.Node)
		return (!known && hook.Node != "") || !slices.ContainsFunc(state.File.Plugins, func(p clusterfile.Plugin) bool {
			return p.Metadata.Name == hook.Hook && slices.Contains(p.Spec.Action, hook.Action)
		})
	})
	assignHooks(state, due, state.Record.Owed)
}

// hooksOf lists an action's hooks by node. concerned is nil for an action of the whole cluster.
func hooksOf(state *run.Cluster, action clusterfile.Action, concerned func(*run.Member) bool) []cluster.OwedHook {
	var hooks []cluster.OwedHook
	for _, plugin := range state.File.Plugins {
		if !slices.Contains(plugin.Spec.Action, action) {
			continue
		}
		hook := cluster.OwedHook{Action: action, Hook: plugin.Metadata.Name}
		if concerned == nil && len(plugin.Spec.Scope) == 0 {
			hooks = append(hooks, hook)
			continue
		}
		for _, member := range state.Members {
			if hook.Node = member.Name(); member.Err == nil && (concerned == nil || concerned(member)) && plugin.Spec.Scope.Includes(member.Host, member.Name()) {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

func assignHooks(state *run.Cluster, due, owed []cluster.OwedHook) {
	for _, member := range state.Members {
		member.Hooks = nil
		for _, plugin := range state.File.Plugins {
			for _, hook := range slices.Concat(due, owed) {
				if member.Err == nil && hook.Hook == plugin.Metadata.Name && (hook.Node == member.Name() || (hook.Node == "" && member == state.Leader)) {
					member.Hooks = append(member.Hooks, run.Hook{OwedHook: hook, Program: plugin.Spec.Data, Owed: slices.Contains(owed, hook)})
				}
			}
		}
	}
}

// planResetHooks takes the hooks from the record if the cluster was chosen by name alone.
func planResetHooks(task *run.Task) (err error) {
	state := task.Cluster()
	fromRecord := len(state.File.Spec.Hosts) == 0 && state.Record != nil
	if fromRecord {
		if err := adoptRecordedFile(state); err != nil {
			return err
		}
	}
	installed := func(m *run.Member) bool { return state.Holds(m) && m.Installed(state.File.Metadata.Name) }
	if !slices.ContainsFunc(state.Members, installed) {
		return nil
	}
	due := slices.Concat(
		hooksOf(state, clusterfile.PreReset, nil), hooksOf(state, clusterfile.PreCleanHost, installed),
		hooksOf(state, clusterfile.PostCleanHost, installed), hooksOf(state, clusterfile.PostReset, nil),
	)
	if len(due) == 0 {
		return nil
	}
	if state.Record != nil {
		state.Kubernetes = state.Record.Kubernetes
	}
	assignHooks(state, due, nil)
	for _, member := range state.Members {
		if !installed(member) && len(member.Hooks) > 0 {
			member.Hooks = nil
			task.Warn(member.Label() + " does not run the cluster, so its hooks are left out")
		}
	}
	// What a cluster's record says must not decide which of the operator's files and variables are sent to it.
	if fromRecord && len(state.File.Spec.SecretEnv) > 0 {
		return errors.New("the cluster's hooks have secretEnv: pass its Clusterfile with -f, or --skip-hooks")
	}
	if state.Secrets, err = state.File.Secrets(); err != nil {
		return run.Invalid{Err: errors.Join(err, errors.New("--skip-hooks resets without secrets"))}
	}
	return nil
}

func adoptRecordedFile(state *run.Cluster) error {
	file, err := clusterfile.Load(strings.NewReader(state.Record.Clusterfile), clusterfile.LoadOptions{Filename: "the cluster's record", Name: state.File.Metadata.Name})
	if err != nil {
		return errors.Join(err, errors.New("--skip-hooks resets without reading it"))
	}
	state.File = file
	for _, host := range file.Hosts() {
		for _, member := range state.Members {
			if host.String() == member.Label() {
				member.Host.Env, member.Host.Labels = host.Env, host.Labels
			}
		}
	}
	return nil
}
