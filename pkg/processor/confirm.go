package processor

import (
	"context"
	"errors"
	"slices"
)

// Agree is the [Options.Confirm] of a program that has nobody to ask.
func Agree(context.Context, []Node) error { return nil }

var errUnconfirmed = errors.New("this would destroy nodes or their data, and Options.Confirm is nil: set it, to processor.Agree if nobody is to be asked")

func (s *session) confirm(ctx context.Context, nodes []Node) error {
	if s.opts.Confirm == nil {
		return errUnconfirmed
	}
	return s.opts.Confirm(ctx, nodes)
}

func (s *session) confirmRemoval(ctx context.Context, names []string) error {
	nodes := slices.DeleteFunc(s.describe(ctx, s.cluster.Record).Nodes, func(node Node) bool { return !slices.Contains(names, node.Name) })
	for i, node := range nodes {
		for _, volume := range s.cluster.Removal.VolumesOn(node.Name) {
			if volume.Wanted() {
				nodes[i].Volumes = append(nodes[i].Volumes, Volume{Name: volume.Name, Claim: volume.Claim, Path: volume.Path})
			}
		}
	}
	return s.confirm(ctx, nodes)
}
