package phases

import (
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// planResetHooks takes the hooks from the record if the cluster was chosen by name alone.
func planResetHooks(task *run.Task) (err error) {
	state := task.Cluster()
	fromRecord := len(state.File.Spec.Hosts) == 0 && state.Record != nil
	if fromRecord {
		if err := adoptRecordedFile(state); err != nil {
			return err
		}
	}
	// A machine that cannot be asked may hold anything.
	installed := func(m *run.Member) bool {
		return state.Holds(m) && (m.Facts == nil || m.Installed(state.File.Metadata.Name))
	}
	var due []records.PendingHook
	earlier, pending := state.PendingHooks, slices.Clone(state.PendingHooks)
	if slices.ContainsFunc(state.Members, installed) {
		due = slices.Concat(hooksOf(state, clusterfile.PreReset, nil), hooksOf(state, clusterfile.PreCleanHost, installed))
		for _, hook := range slices.Concat(hooksOf(state, clusterfile.PostCleanHost, installed), hooksOf(state, clusterfile.PostReset, nil)) {
			if !slices.Contains(pending, hook) {
				pending = append(pending, hook)
			}
		}
	}
	if len(due)+len(pending) == 0 {
		return nil
	}
	if state.Record != nil {
		state.Kubernetes = state.Record.Kubernetes
	}
	assignHooks(state, due, pending)
	var problems run.Problems
	for _, member := range state.Members {
		switch {
		case len(member.Hooks) == 0 || (installed(member) && member.Facts != nil):
			continue
		case !installed(member):
			// An earlier attempt has cleaned the host, and has not got through the hooks that follow.
			all := len(member.Hooks)
			member.Hooks = slices.DeleteFunc(member.Hooks, func(h run.Hook) bool { return !isClean(member) || !slices.Contains(earlier, h.PendingHook) })
			if len(member.Hooks) < all {
				task.Warn(member.Label() + " holds nothing of the cluster, so its hooks are left out")
			}
			continue
		// A host that is out of reach stays as it is, and has its own hooks run when it is cleaned.
		case member.Disposable || slices.ContainsFunc(member.Hooks, func(h run.Hook) bool { return h.Action == clusterfile.PreReset }):
			problems.Addf(member.Label(), "the node cannot run its hooks: bring it back, or pass --skip-hooks")
		}
		member.Hooks = nil
	}
	if len(problems) > 0 {
		return problems
	}
	state.PendingHooks = nil
	for _, member := range state.Members {
		for _, hook := range member.Hooks {
			if hook.Owed {
				state.PendingHooks = append(state.PendingHooks, hook.PendingHook)
			}
		}
		// One that is out of reach now may have been cleaned before.
		for _, hook := range earlier {
			if member.Facts == nil && (hook.Node == member.Name() || (hook.Node == "" && member == state.Leader)) {
				state.PendingHooks = append(state.PendingHooks, hook)
			}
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
	file, err := state.Record.Applied()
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
