package processor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway/slipway/internal/operations/remove"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Reset removes a whole cluster, and its context from the kubeconfig. file need have only a name,
// as from [Find]. On SSH hosts it leaves the volumes that are not known to go with their claims. Resetting
// a cluster that does not exist is not an error.
func Reset(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()

	name := file.Metadata.Name
	note, err := s.home.ReadNote(name)
	reset := remove.Reset{Earlier: plan.Resumption{Deletable: note.Deletable, Hooks: note.PendingHooks}}
	if err == nil && note.Record != nil {
		reset.Record, err = records.Decode(note.Record)
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	result := &Result{Name: name}
	reset.Remember = func(record *records.Record, rest plan.Resumption) error {
		result.Nodes = s.destroyed(s.state.Observer.Snapshot())
		if note.Deletable, note.PendingHooks = rest.Deletable, slices.Clone(rest.Hooks); record != nil {
			note.Record = record.Encode()
		} else if len(rest.Deletable)+len(rest.Hooks) == 0 {
			return nil
		}
		return s.home.WriteNote(name, note)
	}
	var noting sync.Mutex
	s.state.Operator.HookRan = func(ran records.PendingHook) error {
		noting.Lock()
		defer noting.Unlock()
		note.PendingHooks = slices.DeleteFunc(note.PendingHooks, func(hook records.PendingHook) bool { return hook == ran })
		return s.home.WriteNote(name, note)
	}
	if err := s.run(ctx, resetPhases(reset)); err != nil {
		return nil, err
	}
	for i := range result.Nodes {
		result.Nodes[i].Status, result.Nodes[i].Ready = NodeAbsent, false
	}
	// With only a name to go by, the context may be that of a live cluster on hosts unknown here.
	if len(result.Nodes)+len(file.Hosts())+len(note.Kubeconfigs) == 0 {
		return result, nil
	}
	s.keep(nil)
	forgotten, err := s.removeKubeconfig()
	if err != nil {
		return nil, &Error{Code: CodeFailed, Err: errors.Join(errors.New("the cluster is gone, but its context is still in a kubeconfig"), err)}
	}
	result.Changed = s.state.Changed.Load() || forgotten
	return result, nil
}
