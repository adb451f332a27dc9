package plan

import (
	"slices"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Hook is one run of a hook.
type Hook struct {
	records.PendingHook
	Program string
	// Pending says that it is remembered until it has run.
	Pending bool
}

// planHooks gives each node the hooks that this run brings on. A pre- hook is due until its step
// has begun. A post- hook stays in the record from then until it has run, so that no failure loses it.
func (p *planner) planHooks() {
	previous := p.live
	founding := previous == nil
	growing := !founding && slices.ContainsFunc(p.Members(), func(m *Node) bool {
		_, known := previous.Node(m.Name)
		return !known
	})
	upgrading := p.Record.Rollout.IsNewUpgrade()
	var due, pending []records.PendingHook
	if !founding {
		pending = p.stillPending(previous.Pending)
	}
	for _, event := range []struct {
		action clusterfile.Action
		list   *[]records.PendingHook
		begins bool
		on     func(*Node) bool
	}{
		{clusterfile.PreInstall, &due, founding && !slices.ContainsFunc(p.Members(), (*Node).Installed), nil},
		{clusterfile.PreUpgrade, &due, upgrading, nil},
		{clusterfile.PreScaleUp, &due, growing, nil},
		{clusterfile.PreInitHost, &due, true, func(m *Node) bool { return m.Err == nil && !m.Installed() }},
		{clusterfile.PostInitHost, &pending, true, func(m *Node) bool { return m.Err == nil && !m.Running() }},
		{clusterfile.PreGuest, &due, len(p.Due) > 0, nil},
		{clusterfile.PostInstall, &pending, founding, nil},
		{clusterfile.PostUpgrade, &pending, upgrading, nil},
		{clusterfile.PostScaleUp, &pending, growing, nil},
	} {
		for _, hook := range p.hooksOf(event.action, event.on) {
			if event.begins && !slices.Contains(*event.list, hook) {
				*event.list = append(*event.list, hook)
			}
		}
	}
	p.Record.Pending = pending
	p.assignHooks(due, pending)
	p.planLeavingHooks()
}

// stillPending holds an earlier run's hooks against the Clusterfile, in which one that failed may have
// been taken out or given another scope.
func (p *planner) stillPending(earlier []records.PendingHook) []records.PendingHook {
	var pending []records.PendingHook
	for _, hook := range earlier {
		if hook.Action == clusterfile.PostCleanHost {
			// It goes with its node.
			if node, _ := p.Record.Node(hook.Node); node.Leaving {
				pending = append(pending, hook)
			}
			continue
		}
		var concerned func(*Node) bool
		if hook.Action == clusterfile.PostInitHost {
			concerned = func(m *Node) bool { return m.Name == hook.Node }
		}
		now := slices.DeleteFunc(p.hooksOf(hook.Action, concerned), func(h records.PendingHook) bool { return h.Hook != hook.Hook })
		if slices.Contains(now, hook) {
			now = []records.PendingHook{hook}
		}
		for _, each := range now {
			if !slices.Contains(pending, each) {
				pending = append(pending, each)
			}
		}
	}
	return pending
}

// hooksOf lists an action's hooks by node. concerned is nil for an action of the whole cluster.
func (p *planner) hooksOf(action clusterfile.Action, concerned func(*Node) bool) []records.PendingHook {
	var hooks []records.PendingHook
	for _, plugin := range p.File.Plugins {
		if !slices.Contains(plugin.Spec.Action, action) {
			continue
		}
		hook := records.PendingHook{Action: action, Hook: plugin.Metadata.Name}
		if concerned == nil && len(plugin.Spec.Scope) == 0 {
			hooks = append(hooks, hook)
			continue
		}
		for _, node := range p.Members() {
			if hook.Node = node.Name; (concerned == nil || concerned(node)) && plugin.Spec.Scope.Includes(node.Host, node.Name) {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

func (p *planner) assignHooks(due, pending []records.PendingHook) {
	for _, node := range p.Members() {
		node.Hooks = nil
		for _, plugin := range p.File.Plugins {
			for _, hook := range slices.Concat(due, pending) {
				if hook.Hook == plugin.Metadata.Name && (hook.Node == node.Name || (hook.Node == "" && node == p.Leader)) {
					node.Hooks = append(node.Hooks, Hook{PendingHook: hook, Program: plugin.Spec.Data, Pending: slices.Contains(pending, hook)})
				}
			}
		}
	}
}

// planLeavingHooks gives the nodes that go their hooks. Those for a clean host are in the record
// until they have run, since the host itself no longer shows that it was the cluster's.
func (p *planner) planLeavingHooks() {
	previous := p.live
	for _, node := range p.With(Remove) {
		recorded, _ := previous.Node(node.Name)
		pending := previous.PendingOn(node.Name, clusterfile.PostCleanHost)
		for _, plugin := range p.File.Plugins {
			for _, action := range []clusterfile.Action{clusterfile.PreCleanHost, clusterfile.PostCleanHost} {
				hook := records.PendingHook{Action: action, Hook: plugin.Metadata.Name, Node: node.Name}
				due := node.IsNodeOf(previous) || (recorded.Leaving && node.Clean() && slices.Contains(pending, hook))
				if due && slices.Contains(plugin.Spec.Action, action) && plugin.Spec.Scope.Includes(node.Host, node.Name) {
					node.Hooks = append(node.Hooks, Hook{PendingHook: hook, Program: plugin.Spec.Data, Pending: action == clusterfile.PostCleanHost})
				}
			}
		}
	}
}
