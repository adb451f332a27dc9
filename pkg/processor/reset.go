package processor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
)

// Reset removes a whole cluster, and its context from the kubeconfig. file need have only a name,
// as from [Find]. On SSH hosts it leaves the volumes that are not known to go with their claims. Resetting
// a cluster that does not exist is not an error.
func Reset(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, destroying)
	if err != nil {
		return nil, err
	}
	defer s.end()

	note, err := s.home.ReadNote(file.Metadata.Name)
	if err == nil && note.Record != nil {
		s.cluster.Record, err = records.Decode(note.Record)
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}

	state := s.cluster
	state.Removal, state.PendingHooks = run.Removal{DeleteVolumes: opts.DeleteVolumes, Deletable: note.Deletable}, note.PendingHooks
	var noting sync.Mutex
	state.HookRan = func(ran records.PendingHook) error {
		noting.Lock()
		defer noting.Unlock()
		note.PendingHooks = slices.DeleteFunc(note.PendingHooks, func(hook records.PendingHook) bool { return hook == ran })
		return s.home.WriteNote(file.Metadata.Name, note)
	}
	result := &Result{Name: file.Metadata.Name}
	confirm := phases.Phase{Name: "Confirm", Left: func(ctx context.Context, _ *phases.Task) ([]string, error) {
		result.Nodes = s.nodesToReset(ctx)
		// From here on no master leads: one that cannot be cleaned must not stop the others.
		if state.Leader = nil; len(result.Nodes) > 0 {
			if err := s.confirm(ctx, result.Nodes); err != nil {
				return nil, err
			}
		}
		// Another attempt may find no master to learn these from.
		note.Deletable, note.PendingHooks = state.Removal.Deletable, state.PendingHooks
		if state.Record != nil {
			note.Record = state.Record.Encode()
		} else if len(note.Deletable)+len(note.PendingHooks) == 0 {
			return nil, nil
		}
		return nil, s.home.WriteNote(result.Name, note)
	}}
	if err := s.run(ctx, resetPhases(confirm)); err != nil {
		return nil, err
	}
	for i := range result.Nodes {
		result.Nodes[i].Status, result.Nodes[i].Ready = NodeAbsent, false
	}
	// With only a name to go by, the context may be that of a live cluster on hosts unknown here.
	if len(result.Nodes)+len(file.Hosts())+len(note.Kubeconfigs) == 0 {
		return result, nil
	}
	forgotten, err := s.removeKubeconfig()
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: errors.Join(errors.New("the cluster is gone, but its context is still in a kubeconfig"), err)}
	}
	result.Changed = s.cluster.Changed.Load() || forgotten
	return result, nil
}

// nodesToReset describes the machines that hold a part of the cluster, with their volumes.
func (s *session) nodesToReset(ctx context.Context) []Node {
	state := s.cluster
	nodes, members := s.describe(ctx, state.Record).Nodes, state.All()
	// describe begins with the members, in their order.
	for i, member := range members {
		if !state.Holds(member) {
			nodes[i].Status = NodeAbsent
		}
		for _, volume := range state.Removal.VolumesOn(member.Name()) {
			if volume.Wanted() {
				nodes[i].Volumes = append(nodes[i].Volumes, Volume{Name: volume.Name, Claim: volume.Claim, Path: volume.Path, Kept: state.Spares(member, volume)})
			}
		}
	}
	return slices.DeleteFunc(nodes[:len(members)], func(n Node) bool { return n.Status == NodeAbsent })
}
