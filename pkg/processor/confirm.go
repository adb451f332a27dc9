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
		for _, placed := range made.Sent(s.state.Request) {
			if placed.To == planned.Name {
				node.Volumes = append(node.Volumes, volumesIn(placed.VolumeSet, s.state.Request.Backup.PersistentVolumes)...)
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// Object is one of an application's that a run is about to remove.
type Object struct {
	Application string `json:"application"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	// Stays says why it is kept, and is empty if it is deleted.
	Stays string `json:"stays,omitempty"`
}

func (s *session) confirmObjects(ctx context.Context) error {
	if s.opts.ConfirmObjects == nil {
		return errors.New("this would delete an application's objects, and Options.ConfirmObjects is nil")
	}
	var objects []Object
	for _, each := range s.state.Plan.Removals {
		for _, verdict := range each.Verdicts {
			objects = append(objects, Object{each.Name, verdict.Kind, verdict.Namespace, verdict.Name, verdict.Stays})
		}
	}
	return s.opts.ConfirmObjects(ctx, objects)
}
