package processor

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// Agree is the [Options.Confirm] of a program that has nobody to ask.
func Agree(context.Context, []Node) error { return nil }

var errUnconfirmed = errors.New("this would destroy nodes or their data, and Options.Confirm is nil: set it, to processor.Agree if nobody is to be asked")

func (s *session) confirm(ctx context.Context) error {
	if s.opts.Confirm == nil {
		return errUnconfirmed
	}
	return s.opts.Confirm(ctx, s.destroyed(s.state.Now(ctx)))
}

// destroyed describes the nodes that the plan removes, resets or replaces, with their volumes.
func (s *session) destroyed(snap *snapshot.Snapshot) (nodes []Node) {
	made, described := s.state.Plan, s.describe(snap).Nodes
	for i, planned := range made.Nodes {
		if !planned.Intent.Destroys() {
			continue
		}
		// The machines come first, in the same order. A Node without one may have gone since.
		if i >= len(snap.Nodes) {
			if i = slices.IndexFunc(described, func(n Node) bool { return n.Name == planned.Name }); i < 0 {
				continue
			}
		}
		node := described[i]
		for _, volume := range made.VolumesOn(planned.Name) {
			if volume.Wanted() {
				kept := planned.Intent == plan.Reset && made.Spares(planned.Node, volume, s.opts.DeleteVolumes)
				node.Volumes = append(node.Volumes, Volume{Name: volume.Name, Claim: volume.Claim, Path: volume.Path, Kept: kept})
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}
