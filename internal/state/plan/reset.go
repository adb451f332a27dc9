package plan

import (
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Resumption is what another attempt at a reset may find no master to learn from.
type Resumption struct {
	// Deletable has each node:path whose data may go.
	Deletable []string
	// Hooks are those that have yet to run after cleaning.
	Hooks []records.PendingHook
}

// MakeReset plans the removal of a whole cluster. file may have only a name. earlier is from the attempts before.
func MakeReset(file *clusterfile.Clusterfile, snap *snapshot.Snapshot, request Request, earlier Resumption) (*Plan, error) {
	p := newPlanner(&desired.Cluster{File: file}, snap, request)
	p.Record, p.Reset, p.Volumes = snap.Record, earlier, slices.Clone(snap.Volumes.All)
	// Only the API can say that a volume's data may go. Where it does not answer, the folders on the nodes are all that is known.
	for _, volume := range p.Volumes {
		for _, node := range volume.Nodes {
			place := node + ":" + volume.Path
			p.Reset.Deletable = slices.DeleteFunc(slices.Clone(p.Reset.Deletable), func(other string) bool { return other == place })
			if !volume.Retain && volume.Path != "" {
				p.Reset.Deletable = append(p.Reset.Deletable, place)
			}
		}
	}
	failures := []error{snap.Err, snap.Volumes.Err}
	for _, node := range p.Nodes {
		if node.Intent = Keep; node.Holds() {
			node.Intent = Reset
		}
		if away := !node.Disposable && node.Facts == nil; away && request.Forget {
			node.Intent = Ignore
			p.warn(Uncleaned(node.Label()+" cannot be reached and is forgotten", node.Host.IsMaster()))
		} else if away {
			p.warn(node.Label() + " cannot be reached, so the reset will not end: if it is gone for good, pass --forget")
		}
		p.Volumes, failures = append(p.Volumes, node.Disk.Unnamed...), append(failures, node.DiskErr)
	}
	if err := errors.Join(failures...); err != nil {
		p.warn(err.Error())
	}
	if request.SkipHooks {
		return p.Plan, nil
	}
	return p.Plan, p.planResetHooks()
}

// Spares reports whether a reset leaves a volume's data on a node.
func (p *Plan) Spares(node *snapshot.Node, volume storage.Volume, deleteVolumes bool) bool {
	goes := deleteVolumes || (!volume.Retain && slices.Contains(p.Reset.Deletable, node.Name+":"+volume.Path))
	return !node.Disposable && (!goes || !node.Inventory.Covers(volume.Path))
}

// planResetHooks takes the hooks from the record if the cluster was chosen by name alone.
func (p *planner) planResetHooks() error {
	fromRecord := len(p.File.Spec.Hosts) == 0 && p.Record != nil
	if fromRecord {
		if err := p.adoptRecordedFile(); err != nil {
			return err
		}
	}
	// A machine that cannot be asked may hold anything.
	installed := func(m *Node) bool {
		return m.Holds() && (m.Facts == nil || m.Installed())
	}
	var due []records.PendingHook
	earlier, pending := p.Reset.Hooks, slices.Clone(p.Reset.Hooks)
	if slices.ContainsFunc(p.Members(), installed) {
		due = slices.Concat(p.hooksOf(clusterfile.PreReset, nil), p.hooksOf(clusterfile.PreCleanHost, installed))
		for _, hook := range slices.Concat(p.hooksOf(clusterfile.PostCleanHost, installed), p.hooksOf(clusterfile.PostReset, nil)) {
			if !slices.Contains(pending, hook) {
				pending = append(pending, hook)
			}
		}
	}
	if len(due)+len(pending) == 0 {
		return nil
	}
	if p.Record != nil {
		p.Kubernetes = p.Record.Kubernetes
	}
	p.assignHooks(due, pending)
	var problems problem.List
	for _, node := range p.Members() {
		switch {
		case len(node.Hooks) == 0 || (installed(node) && node.Facts != nil):
			continue
		case !installed(node):
			// An earlier attempt has cleaned the host, and has not got through the hooks that follow.
			all := len(node.Hooks)
			node.Hooks = slices.DeleteFunc(node.Hooks, func(h Hook) bool { return !node.Clean() || !slices.Contains(earlier, h.PendingHook) })
			if len(node.Hooks) < all {
				p.warn(node.Label() + " holds nothing of the cluster, so its hooks are left out")
			}
			continue
		// A host that is out of reach stays as it is, and has its own hooks run when it is cleaned.
		case node.Disposable || slices.ContainsFunc(node.Hooks, func(h Hook) bool { return h.Action == clusterfile.PreReset }):
			problems.Addf(node.Label(), "the node cannot run its hooks: bring it back, or pass --skip-hooks")
		}
		node.Hooks = nil
	}
	if len(problems) > 0 {
		return problems
	}
	p.Reset.Hooks = nil
	for _, node := range p.Members() {
		for _, hook := range node.Hooks {
			if hook.Pending {
				p.Reset.Hooks = append(p.Reset.Hooks, hook.PendingHook)
			}
		}
		// One that is out of reach now may have been cleaned before.
		for _, hook := range earlier {
			if node.Facts == nil && (hook.Node == node.Name || (hook.Node == "" && node == p.Leader)) {
				p.Reset.Hooks = append(p.Reset.Hooks, hook)
			}
		}
	}
	// What a cluster's record says must not decide which of the operator's files and variables are sent to it.
	if fromRecord && len(p.File.Spec.SecretEnv) > 0 {
		return errors.New("the cluster's hooks have secretEnv: pass its Clusterfile with -f, or --skip-hooks")
	}
	return nil
}

func (p *planner) adoptRecordedFile() error {
	file, err := p.Record.Applied()
	if err != nil {
		return errors.Join(err, errors.New("--skip-hooks resets without reading it"))
	}
	p.File = file
	for _, host := range file.Hosts() {
		for _, node := range p.Members() {
			if host.String() == node.Label() {
				described := *node.Node
				described.Host.Env, described.Host.Labels = host.Env, host.Labels
				node.Node = &described
			}
		}
	}
	return nil
}
